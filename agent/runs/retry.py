"""Run a failed or missed run again. Its successor keeps its effect keys, so nothing that it did is done twice."""

from contextlib import suppress
from datetime import datetime

from agent.core.errors import InputError, Outage
from agent.core.run import LOST_TRACK, Run
from agent.core.settings import Settings
from agent.wiring import Services


def obstacle(run: Run, settings: Settings, now: datetime) -> str:
    """Why the run cannot be retried; nothing when it can."""
    anew = "Send the mail again" if run.message_id else "Drag the event forward"
    if run.outcome is None:
        return "it is still owed. `morrow why` says what it is waiting for."
    if run.trigger == "preview":
        return "it is a dry run. `morrow plan --dry-run` makes another."
    if run.outcome not in ("failed", "missed"):
        advice = "`morrow plan` plans the day again" if run.day else f"{anew} to run it anew"
        return f"it ended {run.outcome}, and only a failed or missed run can be. {advice}."
    if run.day and run.is_too_late(now):
        return "its day is over."
    if run.error_reason and run.error_reason.code == LOST_TRACK:
        return f"the record of what it did is lost, so it might do that twice. {anew} if you want it all done anew."
    return ""


def retry(services: Services, run: Run) -> Run:
    now, latest = services.clock(), services.ledger.latest(run)
    if reason := obstacle(latest, services.settings, now) or _gone(services, latest):
        raise InputError(f"{latest.id} cannot be retried: {reason}")
    late_at = latest.late_at
    if latest.event_id:  # it may start as long after the retry as it could after its own time
        first = services.ledger.get(latest.root) or latest
        late_at = now + max(services.settings.loop.late, (first.late_at or first.due) - first.due)
    successor = services.ledger.reopen(latest, latest.as_retry(now, late_at))
    if successor is None:
        raise InputError(f"{latest.id} has just been taken up again.")
    services.enqueue("wake", "")
    return successor


def _gone(services: Services, run: Run) -> str:
    """Only to say so at once: the attempt re-reads the event in any case."""
    if run.event_id:
        with suppress(Outage):
            event = services.calendar.get(run.event_id)
            if event is None or event.deleted:
                return "its event was deleted."
            if event.start != run.due:
                return "its event was moved, and runs at its new time."
    return ""
