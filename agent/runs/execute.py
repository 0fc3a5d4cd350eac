"""Lease, re-read, verify, work, outcome: the same for a clone, a command or a control word."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import timedelta

from agent.core.clock import Clock
from agent.core.errors import InputError, Outage, Rejected
from agent.core.log import describe, log
from agent.core.run import CLONE_LANES, MAX_ATTEMPTS, Lane, Run, Transition
from agent.core.settings import Settings
from agent.core.wakeups import Enqueue, settling_step
from agent.runs.attempt import Attempt, Attempts
from agent.runs.conditions import verify
from agent.runs.guard import EffectGuard
from agent.runs.interrupts import Ended, Waiting
from agent.runs.reread import TaskReader, follow_task, too_late
from agent.store.leases import LeaseLost, Leases
from agent.store.notices import Notices
from agent.store.spend import Spend
from agent.store.vitals import Vitals
from agent.text.catalog import Reason, reason

Work = Callable[[Attempt], str]  # returns the answer
_LONGEST_RETRY_AFTER = 60  # in retry periods


def hard_limit(settings: Settings) -> timedelta:
    """When the worker kills an attempt that its own time limit did not stop."""
    return timedelta(seconds=settings.clones.max_seconds + 120)


def backoff(setbacks: int, settings: Settings) -> timedelta:
    """Never long: work should move again within a lease and two ticks of an outage's end."""
    return min(settings.retry * (1 + setbacks) / 2, max(settings.retry, settings.lease + settings.tick / 2))


class AttemptRunner:
    """Does the work of a leased run, and decides what becomes of the run."""

    def __init__(
        self, tasks: TaskReader, guard: EffectGuard, notices: Notices, settings: Settings, clock: Clock
    ) -> None:
        self._tasks = tasks
        self._guard = guard
        self._notices = notices
        self._settings = settings
        self._clock = clock

    def run(self, attempt: Attempt, work: Work) -> Transition:
        try:
            if attempt.run.attempts > MAX_ATTEMPTS:
                return self._give_up(attempt.run, reason("runs.worker_died"))
            self._prepare(attempt)
            result = work(attempt)
        except LeaseLost:
            raise
        except Exception as error:
            return self._after_error(attempt.run, error)
        return lambda run: run.finish(result, self._clock())

    def clean_up(self, run: Run) -> None:
        """A cancelled run keeps its effect keys for the run at the event's new time."""
        if run.event_id and run.outcome not in (None, "cancelled"):
            self._guard.forget_keys(run)

    def _prepare(self, attempt: Attempt) -> None:
        before = attempt.run
        attempt.check_not_paused()
        if before.event_id:
            task = attempt.task = self._tasks.fetch(before)
            now = self._clock()
            if follow_task(before, task, now).edition != before.edition:
                attempt.drop_checkpoints()
            keys = before.keys if before.started else self._guard.keys_to_inherit(before)
            attempt.save(lambda run: follow_task(run, task, now).inherit_keys(keys))
            if attempt.run.lane != before.lane:
                raise Waiting(reason("runs.event_edited"))
        if attempt.run.is_too_late(self._clock()):
            raise too_late(attempt.run)
        if attempt.task:
            verify(attempt, attempt.task, self._clock())

    def _after_error(self, current: Run, error: Exception) -> Transition:
        now, settings = self._clock(), self._settings
        if isinstance(error, Ended):
            return lambda run: error.apply(run, now)
        if isinstance(error, Waiting):
            return lambda run: run.postpone(error.reason, error.until)
        if isinstance(error, Outage):
            asked = min(timedelta(seconds=error.retry_after), _LONGEST_RETRY_AFTER * settings.retry)
            until = now + max(backoff(current.setbacks, settings), asked)
            return lambda run: run.postpone_for_outage(reason("runs.outage", detail=str(error)), until)
        if isinstance(error, InputError):
            return lambda run: run.end("failed", error.reason, now)
        cause = str(error) if isinstance(error, Rejected) else describe(error)
        log.warning("attempt failed", run=current.id, error=describe(error))
        if current.attempts == MAX_ATTEMPTS:
            return self._give_up(current, cause)
        why = reason("runs.attempt_failed", number=current.attempts, cause=cause)
        return lambda run: run.fail_attempt(why, now + settings.retry)

    def _give_up(self, current: Run, cause: Reason | str) -> Transition:
        why, translate = reason("runs.out_of_attempts", limit=MAX_ATTEMPTS, cause=cause), self._settings.translate
        body = f"{translate(why)} `morrow why {current.id}`"
        self._notices.alert(f"exhausted:{current.id}", translate("runs.gave_up_title"), body)
        return lambda run: run.give_up(why, self._clock())


class Executor:
    """Holds a run's lease while an attempt lasts, and saves how it went."""

    def __init__(
        self,
        attempts: Attempts,
        runner: AttemptRunner,
        leases: Leases,
        vitals: Vitals,
        spend: Spend,
        redact: Callable[[str], str],
        enqueue: Enqueue,
    ) -> None:
        self._attempts = attempts
        self._runner = runner
        self._leases = leases
        self._vitals = vitals
        self._spend = spend
        self._redact = redact
        self._enqueue = enqueue

    def execute(self, run_id: str, work: Work, lanes: Collection[Lane] = CLONE_LANES) -> None:
        """`lanes` are those that `work` can do. Nothing happens when the run may not start."""
        attempt = self._attempts.begin(run_id, lanes)
        if attempt is None:
            return
        began = time.monotonic()
        pulse = (lambda: self._vitals.succeeded("clones")) if attempt.run.lane in CLONE_LANES else None
        with suppress(LeaseLost), self._leases.kept(attempt.lease, hard_limit(attempt.settings), pulse):
            transition = self._runner.run(attempt, work)
            elapsed_ms = round(1000 * (time.monotonic() - began))
            attempt.with_retries(lambda: self._save(attempt, transition, elapsed_ms))
            run = attempt.run
            log.info("attempt over", run=run_id, outcome=run.outcome or "owed", attempts=run.attempts)
            if run.outcome:
                self._enqueue(settling_step(run), "")
            self._enqueue("wake", "")

    def _save(self, attempt: Attempt, transition: Transition, elapsed_ms: int) -> None:
        self._runner.clean_up(transition(attempt.run))
        cost = self._spend.of_run(attempt.run.id)
        attempt.release(lambda run: transition(run).record_usage(elapsed_ms, cost).redacted(self._redact))
