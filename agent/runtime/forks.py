"""A child that is forked from the supervisor, and so shares the memory of the modules that it has loaded."""

import atexit
import gc
import multiprocessing.util
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import psutil

from agent.runtime.memory import TRIM_THREAD

T = TypeVar("T")
CAN_FORK = sys.platform == "linux"
_QUIET_WAIT_SECONDS = 1


class ForkGate:
    """A lock that another thread holds would never be released in a fork, so fork only while all of them wait.

    `lasting` are the first words of the names of threads that do all their work inside `busy`. Any other is at work.
    """

    def __init__(self, lasting: Collection[str]) -> None:
        self._lasting = (*lasting, TRIM_THREAD)
        self._lock = threading.Lock()
        self._busy = 0

    @contextmanager
    def busy(self) -> Iterator[None]:
        with self._lock:
            self._busy += 1
        try:
            yield
        finally:
            with self._lock:
                self._busy -= 1

    def when_quiet(self, fork: Callable[[], T], patience: float = _QUIET_WAIT_SECONDS) -> T | None:
        """None if no quiet moment came."""
        deadline = time.monotonic() + patience
        while True:
            with self._lock:
                others = set(threading.enumerate()) - {threading.current_thread()}
                if not self._busy and all(thread.name.startswith(self._lasting) for thread in others):
                    return fork()
            if time.monotonic() > deadline:
                return None
            time.sleep(0.005)


class Fork:
    """The part of Popen's interface that `Child` uses. `name` is what `ps -e` and `top` show."""

    def __init__(self, name: str, home: Path, main: Callable[[], object]) -> None:
        self._status: int | None = None
        self.pid = os.fork()
        if self.pid == 0:
            status = 1
            try:
                _detach(name, home)
                status = _exit_status(main)
                atexit._run_exitfuncs()
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(status)  # returning would run the supervisor's clean-up in the fork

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


def _detach(name: str, home: Path) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    # The supervisor's locks and pipes must close when it ends. Objects still own the numbers, so keep those taken.
    devnull = os.open(os.devnull, os.O_RDWR)
    for descriptor in {int(each) for each in os.listdir("/proc/self/fd")} - {1, 2, devnull}:
        os.dup2(devnull, descriptor, inheritable=descriptor == 0)
    gc.freeze()  # collecting the supervisor's objects would copy their pages
    multiprocessing.util._run_after_forkers()  # type: ignore[attr-defined]  # Celery drops its connections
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
