"""Child processes that are started again when they die."""

import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil

from agent.core.log import describe, log
from agent.runtime.forks import Fork

Process = subprocess.Popen[bytes] | Fork

STEADY_SECONDS = 20  # a child that lived this long was not in a crash loop
_FIRST_PAUSE_SECONDS = 0.25


def next_pause(last_pause: float | None, lived: float, longest: float) -> float:
    """No wait after a first death, then twice as long each time."""
    if last_pause is None or lived >= STEADY_SECONDS:
        return 0
    return min(max(2 * last_pause, _FIRST_PAUSE_SECONDS), longest)


@contextmanager
def sigint_blocked() -> Iterator[None]:
    """Ctrl-C reaches the whole process group at once, but children must stop in order. They inherit this mask."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class Child:
    def __init__(self, role: str, spawn: Callable[[], Process], longest_pause: float) -> None:
        self.role = role
        self._spawn = spawn
        self._longest_pause = longest_pause
        self._pause: float | None = None
        self._start_at = time.monotonic()
        self.process: Process | None = None
        self.deaths = 0

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def keep_running(self, now: float) -> None:
        """Start it if it is not running and has waited long enough."""
        if self.process and (status := self.process.poll()) is not None:
            self._died(now, status=status)
        if self.process is None and now >= self._start_at:
            try:
                with sigint_blocked():
                    self.process = self._spawn()
            except OSError as error:
                self._died(now, error=describe(error))

    def _died(self, now: float, **cause: object) -> None:
        self.deaths += 1
        self._pause = next_pause(self._pause, now - self._start_at, self._longest_pause)
        self._start_at, self.process = now + self._pause, None
        log.warning("a part died and will be started again", part=self.role, after_seconds=self._pause, **cause)


def stop(children: Sequence[Child], grace: float) -> None:
    """SIGTERM, then SIGKILL for them and their descendants. Leases make it safe to cut work short."""
    running = [child.process for child in children if child.process and child.process.poll() is None]
    descendants = _descendants(running)
    for process in running:
        process.terminate()
        with suppress(psutil.Error):
            psutil.Process(process.pid).resume()  # a frozen process acts on no signal but SIGKILL
    deadline = time.monotonic() + grace
    for process in running:
        with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
    descendants |= _descendants([process for process in running if process.poll() is None])
    for process in running:
        process.kill()
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
    for process in running:
        process.wait()


def _descendants(processes: Sequence[Process]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for process in processes:
        with suppress(psutil.Error):
            found.update(psutil.Process(process.pid).children(recursive=True))
    return found
