"""The private properties that Morrow leaves on events. Apps copy them with an event, so each names its event or run."""

from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from agent.core.calendar import Event
from agent.core.channel import Thread
from agent.core.grant import OWNER, Grant
from agent.core.run import Outcome, stable_key, task_id
from agent.text.strings import shorten

PROVENANCE = "morrow_grant"
THREAD = "morrow_thread"
KIND = "morrow_kind"  # "timer" on every once-only task and "repeat" on every series, to list them by
PLAN = "morrow_plan"  # the date that the planner wrote it for
STAMP = "morrow_stamp"
WAITING = "morrow_waiting"  # a hash of the location that says what its run waits for
MARK = "morrow_acting"  # the id of a run that has begun to act
SIGNED = frozenset({PROVENANCE, THREAD})  # where the calendar does not record who wrote an event
_LONGEST_VALUE = 1024  # some calendars silently cut a longer one

M = TypeVar("M", bound=BaseModel)


class Provenance(BaseModel, frozen=True):
    """Who made an event, and with what grant."""

    event: str
    trigger: Literal["calendar", "planned", "timer", "follow-up", "repeat", "ask", "hook"]
    grant: Grant
    parent: str = ""
    notify: bool = False

    @property
    def fires_once(self) -> bool:
        """Even if its event is made recurring."""
        return self.trigger not in ("calendar", "planned", "repeat")

    def for_event(self, event_id: str) -> "Provenance":
        return self.model_copy(update={"event": event_id})


class Stamp(BaseModel, frozen=True):
    """How the event's run ended."""

    root: str
    run: str = ""  # which of the root's retries left it
    outcome: Outcome
    edition: str
    line: str = ""  # a hash of the location that Morrow wrote, which it alone may replace


def edition_of(event: Event) -> str:
    """Changes with the title, description or start, and with nothing else."""
    return stable_key(event.title, event.description, event.start)


def provenance_properties(provenance: Provenance, thread: Thread | None = None) -> dict[str, str]:
    properties = {PROVENANCE: provenance.model_dump_json(exclude_defaults=True)}
    if provenance.trigger in ("timer", "follow-up"):
        properties[KIND] = "timer"
    elif provenance.trigger == "repeat":
        properties[KIND] = "repeat"
    if thread:
        brief = thread.model_copy(update={"references": (), "subject": shorten(thread.subject, 400)})
        if len(encoded := brief.model_dump_json()) <= _LONGEST_VALUE:
            properties[THREAD] = encoded
    return properties


def owner_properties(event_id: str) -> dict[str, str]:
    """For a task that Morrow writes down for the owner, as if they had put it on the calendar themselves."""
    return provenance_properties(Provenance(event=event_id, trigger="calendar", grant=OWNER, notify=True))


def provenance_of(event: Event) -> Provenance | None:
    provenance = _read(event, PROVENANCE, Provenance)
    return provenance if provenance and provenance.event in (event.id, event.series_id) else None


def is_morrows_series(event: Event) -> bool:
    """It is a series that `repeat` made, or an instance of one."""
    provenance = provenance_of(event)
    return provenance is not None and provenance.trigger == "repeat" and bool(event.recurs or event.series_id)


def thread_of(event: Event) -> Thread | None:
    return _read(event, THREAD, Thread) if provenance_of(event) else None


def stamp_of(event: Event) -> Stamp | None:
    return _read(event, STAMP, Stamp)


def roots_of(event: Event) -> list[str]:
    """The ids that its run may have: an event that is made recurring lives on as the first instance of a series."""
    return [task_id(each, event.start) for each in (event.id, event.series_id) if each and event.start]


def own_stamp(event: Event) -> Stamp | None:
    """A stamp counts only for the run it names, so not once the event has been dragged or copied."""
    stamp = stamp_of(event)
    return stamp if stamp and stamp.root in roots_of(event) else None


def _read(event: Event, name: str, kind: type[M]) -> M | None:
    try:
        return kind.model_validate_json(event.properties.get(name, ""))
    except ValidationError:
        return None
