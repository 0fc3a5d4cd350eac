"""A part that starts as a copy of the supervisor, and so shares the memory of all that was loaded before."""

import atexit
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil


def can_fork() -> bool:
    """A lock that another thread holds would stay held for ever in the copy."""
    return sys.platform == "linux" and threading.active_count() == 1


class Fork:
    """Has what `Child` uses of a Popen. `name` is what `ps -e` and `top` show."""

    def __init__(self, name: str, home: Path, main: Callable[[], object]) -> None:
        self._status: int | None = None
        self.pid = os.fork()
        if self.pid == 0:
            status = 1
            try:
                _leave_the_supervisor(name, home)
                status = _exit_status(main)
                atexit._run_exitfuncs()  # Celery's pool removes its temporary folder there
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(status)  # or the copy would go on to undo what the supervisor started

    def poll(self) -> int | None:
        with suppress(psutil.TimeoutExpired):
            self.wait(0)
        return self._status

    def wait(self, timeout: float | None = None) -> int | None:
        if self._status is None:
            self._status = psutil.Process(self.pid).wait(timeout)
        return self._status

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self.pid, number)


def _leave_the_supervisor(name: str, home: Path) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    # Its locks and its pipe to the sweeper must end with it. Objects here still hold the numbers, so those stay taken.
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in {int(each) for each in os.listdir("/proc/self/fd")} - {1, 2, nothing}:
        os.dup2(nothing, descriptor, inheritable=descriptor == 0)
    os.chdir(home)
    os.environ["MORROW_HOME"] = str(home)
    with suppress(OSError):
        Path("/proc/self/comm").write_text(name)


def _exit_status(main: Callable[[], object]) -> int:
    try:
        main()
    except SystemExit as ending:
        if isinstance(ending.code, str):
            print(ending.code, file=sys.stderr, flush=True)
            return 1
        return ending.code or 0
    return 0
