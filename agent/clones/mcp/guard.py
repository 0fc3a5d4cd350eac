"""Run an MCP server, and end it and all that it started once Morrow hangs up or dies.

A worker killed with -9 cleans up nothing, so this small process stands between the two. It is run as a script with
no site-packages: `python -I -S guard.py WORKER_PID LONGEST_LINE COMMAND...`
"""

import ctypes
import os
import select
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

_GRACE_SECONDS = 0.5  # twice over, still within the two seconds that the SDK waits
_POLL_MILLISECONDS = 50
_PR_SET_CHILD_SUBREAPER = 36


def guard(worker: int, longest_line: int, command: list[str]) -> None:
    if sys.platform == "linux":  # adopt the descendants that leave the server's process group, as browsers do
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    told_to_stop: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: told_to_stop.append(number))
    server = subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0)
    relay = threading.Thread(target=_relay, args=(server.stdout, longest_line), daemon=True)
    relay.start()
    hang_up = select.poll()
    hang_up.register(0, select.POLLHUP)  # the server reads this pipe; the guard only sees it close
    while relay.is_alive() and server.poll() is None and os.getppid() == worker and not told_to_stop:
        if hang_up.poll(_POLL_MILLISECONDS):
            break
    _end(server)
    relay.join(_GRACE_SECONDS)


def _relay(output: IO[bytes], longest_line: int) -> None:
    """The SDK would hold a line of any length in the worker's memory."""
    with suppress(OSError), open(1, "wb", closefd=False) as worker:
        while (line := output.readline(longest_line)).endswith(b"\n"):
            worker.write(line)
            worker.flush()


def _end(server: "subprocess.Popen[bytes]") -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(subprocess.TimeoutExpired):
            server.wait(_GRACE_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(server.pid, number)
    with suppress(PermissionError):
        while children := _children():  # each death hands the guard the next generation
            for pid in children:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


if __name__ == "__main__":
    guard(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
    os._exit(0)  # the relay may be stuck in a write that nobody reads
