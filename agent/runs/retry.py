"""Run a failed or missed run again. Its successor keeps its effect keys, so nothing that it did is done twice."""

from contextlib import suppress
from datetime import datetime, timedelta

from agent.core.calendar import Calendar
from agent.core.clock import Clock
from agent.core.errors import InputError, Outage
from agent.core.run import LOST_TRACK, Run
from agent.core.wakeups import Enqueue
from agent.store.ledger import Ledger
from agent.text.catalog import Reason, reason


def obstacle(run: Run, now: datetime) -> Reason | None:
    """Why the run cannot be retried, if it cannot."""
    advice = reason("runs.advice_resend") if run.message_id else reason("runs.advice_drag")
    if run.outcome is None:
        return reason("runs.retry_still_owed")
    if run.trigger == "preview":
        return reason("runs.retry_dry_run")
    if run.outcome not in ("failed", "missed"):
        advice = reason("runs.advice_plan") if run.day else advice
        return reason("runs.retry_wrong_outcome", outcome=run.outcome, advice=advice)
    if run.day and run.is_too_late(now):
        return reason("runs.retry_day_over")
    if run.error_reason and run.error_reason.code == LOST_TRACK:
        return reason("runs.retry_record_lost", advice=advice)
    return None


class Retrier:
    def __init__(self, ledger: Ledger, calendar: Calendar, late: timedelta, enqueue: Enqueue, clock: Clock) -> None:
        self._ledger = ledger
        self._calendar = calendar
        self._late = late
        self._enqueue = enqueue
        self._clock = clock

    def retry(self, run: Run) -> Run:
        """Returns the successor. Raises InputError when the run cannot be retried."""
        now, latest = self._clock(), self._ledger.latest(run)
        if cause := obstacle(latest, now) or self._event_obstacle(latest):
            raise InputError(reason("runs.retry_refused", run=latest.id, cause=cause))
        late_at = latest.late_at
        if latest.event_id:  # it may start as long after the retry as it could after its own time
            first = self._ledger.get(latest.root) or latest
            late_at = now + max(self._late, (first.late_at or first.due) - first.due)
        successor = self._ledger.reopen(latest, latest.as_retry(now, late_at))
        if successor is None:
            raise InputError(reason("runs.retry_taken", run=latest.id))
        self._enqueue("wake", "")
        return successor

    def _event_obstacle(self, run: Run) -> Reason | None:
        """This only gives an early answer. The attempt re-reads the event in any case."""
        if run.event_id:
            with suppress(Outage):
                event = self._calendar.get(run.event_id)
                if event is None or event.deleted:
                    return reason("runs.retry_event_deleted")
                if event.start != run.due:
                    return reason("runs.retry_event_moved")
        return None
