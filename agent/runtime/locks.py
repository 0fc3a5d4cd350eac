"""File locks. The kernel releases one however its holder ends."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from agent.core.errors import InputError

_WAIT_SECONDS = 2  # the holder may have been killed a moment ago
STILL_RUNNING = "Morrow is running. Stop it first, with Ctrl-C or `docker compose stop`. Nothing was changed."


def use_home(home: Path) -> AbstractContextManager[None]:
    """Held by `morrow up` and by commands that use the private Redis, so that no restore runs meanwhile."""
    refusal = f"{home} is being restored from a backup. Try again when that has finished."
    return locked(home / ".running", shared=True, refusal=refusal)


def take_over_home(home: Path) -> AbstractContextManager[None]:
    return locked(home / ".running", shared=False, refusal=STILL_RUNNING)


@contextmanager
def locked(path: Path, *, shared: bool, refusal: str) -> Iterator[None]:
    deadline = time.monotonic() + _WAIT_SECONDS
    with path.open("a") as file:
        while True:
            try:
                fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise InputError(refusal) from None
                time.sleep(0.05)
        yield


@contextmanager
def wait_for_lock(path: Path, *, shared: bool = False) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


def is_free(path: Path) -> bool:
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True
