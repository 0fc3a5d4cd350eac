"""A row in a list of work: a run, or an event that has no run."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from agent.agenda.markers import own_stamp, provenance_of
from agent.core.calendar import Event
from agent.core.run import Run
from agent.core.settings import Settings
from agent.messaging.control_words import Control
from agent.text.strings import one_line
from agent.web.markdown import summary

PROBLEMS = ("failed", "missed", "refused")
# Worst first: where entries share a mark, the worst shows.
STATES = (*PROBLEMS, "running", "waiting", "done", "skipped", "cancelled", "upcoming", "unrun", "invitation")


@dataclass(frozen=True)
class Entry:
    when: datetime
    title: str
    state: str
    run_id: str = ""
    event_id: str = ""
    line: str = ""  # the cause, or the beginning of the result
    trigger: str = ""


def run_entry(run: Run, settings: Settings, running: Collection[str] = ()) -> Entry:
    """`running` holds the ids of the runs that have a lease."""
    state = run.outcome or ("running" if run.id in running else "waiting")
    if cause := run.error_reason or run.wait_reason:
        line = one_line(settings.translate(cause))
    else:
        line = one_line(run.result[:1000]) if run.lane == "command" else summary(run.result)
    return Entry(run.due, title_of(run, settings), state, run.id, run.event_id, line, run.trigger)


def event_entry(event: Event, start: datetime, now: datetime) -> Entry:
    stamp, provenance = own_stamp(event), provenance_of(event)
    state = "upcoming" if start > now else "unrun"
    if event.author == "outsider":
        state = "invitation"
    elif stamp:
        state = stamp.outcome
    return Entry(
        start, one_line(event.title), state, event_id=event.id, trigger=provenance.trigger if provenance else ""
    )


def title_of(run: Run, settings: Settings) -> str:
    if run.day:
        return settings.translate(f"page.title_{run.trigger}", day=settings.translate("page.short_date", day=run.day))
    return settings.translate(Control.decode(run.title).words) if run.lane == "control" else one_line(run.title)
