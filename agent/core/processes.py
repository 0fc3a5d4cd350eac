"""Make sure that a child's whole process group ends, even if this process is killed first."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group that holds only zombies
        os.killpg(leader, signal.SIGKILL)


@contextmanager
def killed_with_this_process(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Kill the group that `process` leads if it still runs when the block ends, or when this process dies."""
    watch = f"read finished || kill -s KILL -- -{process.pid}"  # the pipe closes however this process dies
    guard = subprocess.Popen(
        ["/bin/sh", "-c", watch], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        yield
    finally:
        if process.poll() is None:
            kill_group(process.pid)
        guard.communicate(b"\n")
        process.wait()
