"""Wait for a run's outcome from a command, and attempt it in this process if no worker does."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from agent.admin.terminal import visible
from agent.core.errors import InputError, Outage
from agent.core.log import log_and_continue
from agent.core.run import Run
from agent.runs.explain import Standing
from agent.store.ledger import Ledger
from agent.store.progress import Progress

_POLL_SECONDS = 0.1
_WORKERS_TURN_SECONDS = 5  # a live worker has been sent a wake-up, and needs far less
_REDIS_RESTART_SECONDS = 10


class StillOwed(InputError):
    """The run cannot go on now, and the command has waited long enough."""


@dataclass(frozen=True)
class Timeouts:
    """Seconds to wait while the run cannot go on. Time at work does not count: an attempt has its own limit."""

    delayed: float  # by an outage or by other runs
    held: float  # by a pause or the budget


class RunWaiter:
    """Waits for one run."""

    def __init__(
        self,
        ledger: Ledger,
        progress: Progress,
        standing_of: Callable[[Run], Standing],
        has_worker: Callable[[], bool],
        attempt: Callable[[Run], None],
        report: Callable[[str], None],
    ) -> None:
        self._ledger = ledger
        self._progress = progress
        self._standing_of = standing_of
        self._has_worker = has_worker
        self._attempt = attempt
        self._report = report
        self._thread: threading.Thread | None = None
        self._last_report = ""
        self._blocked_seconds = 0.0
        self._ready_seconds = 0.0

    def wait(self, run_id: str, timeouts: Timeouts) -> Run:
        """Returns the ended run."""
        through_a_restart = Retrying(
            retry=retry_if_exception_type(Outage),
            stop=stop_after_delay(_REDIS_RESTART_SECONDS),
            wait=wait_fixed(_POLL_SECONDS),
            reraise=True,
        )
        while not (run := through_a_restart(self._poll, run_id, timeouts)).outcome:
            time.sleep(_POLL_SECONDS)
        if self._thread:
            self._thread.join()
        return run

    def _poll(self, run_id: str, timeouts: Timeouts) -> Run:
        working_here = self._thread is not None and self._thread.is_alive()
        run = self._read(run_id)
        standing = self._standing_of(run)
        if run.outcome or self._read(run_id) != run:  # it changed between the two readings
            return run
        if standing.kind != "ready":
            self._say((standing.kind == "running" and self._slots_written(run)) or standing.words)
        if standing.kind == "running" or working_here:
            return run
        if standing.kind != "ready" or self._thread:
            if self._blocked_seconds >= (timeouts.held if standing.kind == "held" else timeouts.delayed):
                raise StillOwed(visible(standing.words))
            self._blocked_seconds += _POLL_SECONDS
        if standing.kind == "ready":
            self._ready_seconds += _POLL_SECONDS
            if self._ready_seconds >= _WORKERS_TURN_SECONDS or not self._has_worker():
                self._say("No worker has taken it, so it runs here.")
                self._thread = threading.Thread(target=self._work, args=(run,), daemon=True, name="attempt")
                self._thread.start()
        return run

    def _work(self, run: Run) -> None:
        """The lease makes this safe beside a worker that turns up after all."""
        with log_and_continue("the attempt", run=run.id):
            self._attempt(run)

    def _read(self, run_id: str) -> Run:
        run = self._ledger.get(run_id)
        if run is None:
            raise InputError(f"Redis has lost {run_id}.")
        return run

    def _slots_written(self, run: Run) -> str:
        if run.lane != "plan":
            return ""
        count = sum(effect.run == run.id for effect in self._progress.effects(run.keys).values())
        count -= count % 10 * (count > 10)  # a full day would otherwise take hundreds of lines
        return f"{count} slot{'s' * (count > 1)} written so far." if count else ""

    def _say(self, words: str) -> None:
        if words != self._last_report:
            self._report(words)
        self._last_report = words
