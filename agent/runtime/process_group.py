"""One process group holds everything that `morrow up` starts, and ends when `morrow up` does."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Its input is a pipe that only the supervisor holds, so the read ends when the supervisor does, even by kill -9.
_KILL_GROUP_AT_EOF = "trap '' HUP INT QUIT TERM; read -r _; kill -s KILL 0"


@contextmanager
def own_group() -> Iterator[None]:
    with _as_group_leader():
        killer = subprocess.Popen(["/bin/sh", "-c", _KILL_GROUP_AT_EOF], stdin=subprocess.PIPE)
        try:
            yield
        finally:
            killer.kill()
            killer.communicate()


@contextmanager
def _as_group_leader() -> Iterator[None]:
    """Ctrl-C goes to the terminal's foreground group, so on leaving a script's group we take the terminal along."""
    former = os.getpgrp()
    if former == os.getpid():
        yield
        return
    has_terminal = _foreground_group() == former
    os.setpgid(0, 0)
    if has_terminal:
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # or asking for the terminal would freeze us
        signal.signal(signal.SIGTSTP, signal.SIG_IGN)  # no shell would notice a Ctrl-Z, and the terminal would be stuck
        os.tcsetpgrp(0, os.getpid())
    try:
        yield
    finally:
        if has_terminal:
            with suppress(OSError):
                os.tcsetpgrp(0, former)


def _foreground_group() -> int | None:
    try:
        return os.tcgetpgrp(0)
    except OSError:
        return None
