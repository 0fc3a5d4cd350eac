"""Timers: once-only tasks that Morrow sets for itself. Clones, sensors and the command line all come this way."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from agent.agenda.markers import Provenance, provenance_properties
from agent.agenda.task import check_task
from agent.agenda.writer import EventWriter
from agent.core.calendar import Calendar, Event
from agent.core.channel import Thread
from agent.core.clock import Clock
from agent.core.errors import InputError, Rejected
from agent.core.run import task_id
from agent.core.settings import Settings
from agent.store.table import Table
from agent.text.catalog import reason

MAX_GENERATIONS = 5
LENGTH = timedelta(minutes=5)

State = Literal["arming", "armed", "fired", "cancelled", "vanished"]


class TooManyGenerations(InputError):
    """A timer set a timer, which set a timer, and so on past the limit."""


class Timer(BaseModel, frozen=True):
    """The ledger's record of a timer. Where its event differs, the event is right."""

    key: str  # the event's id
    title: str
    start: datetime
    created: datetime
    description: str = ""
    properties: dict[str, str] = {}
    exposed: bool = False
    link: str = ""
    recurs: bool = False
    state: State = "arming"

    @property
    def is_open(self) -> bool:
        return self.state in ("arming", "armed")

    @property
    def run_id(self) -> str:
        return task_id(self.key, self.start)

    def become(self, state: State) -> "Timer":
        return self.model_copy(update={"state": state})

    def written_as(self, event: Event) -> "Timer":
        """The event now holds the description, so the ledger need not."""
        state = "cancelled" if event.deleted else "armed"
        return self.model_copy(update={"state": state, "link": event.link, "description": ""})

    def move(self, start: datetime, title: str) -> "Timer":
        return self.model_copy(update={"start": start.replace(microsecond=0), "title": title})

    def mark_recurring(self) -> "Timer":
        return self.model_copy(update={"recurs": True})


class Timers:
    def __init__(
        self, table: Table[Timer], calendar: Calendar, writer: EventWriter, settings: Settings, clock: Clock
    ) -> None:
        self.table = table
        self._calendar = calendar
        self._writer = writer
        self._settings = settings
        self._clock = clock

    def set(
        self, provenance: Provenance, title: str, start: datetime, description: str, thread: Thread | None = None
    ) -> Timer:
        """Armed on return, unless the owner has already deleted it. Asking again with the same id is safe."""
        timer = self.table.get(provenance.event)
        if timer is None or timer.state == "vanished":
            self.check(provenance, title, start, description)
            timer = Timer(
                key=provenance.event,
                title=title,
                start=start.replace(microsecond=0),  # as the calendar keeps it
                created=self._clock(),
                description=description,
                properties=provenance_properties(provenance, thread),
                exposed=provenance.grant.exposed,
            )
            self.table.put(timer)
        return self.arm(timer) if timer.state == "arming" else timer

    def check(self, provenance: Provenance, title: str, start: datetime, description: str) -> None:
        check_task(provenance.grant, title, description, self._settings)
        if start <= self._clock():
            then, now = (f"{each.astimezone(self._settings.zone):%Y-%m-%d %H:%M:%S}" for each in (start, self._clock()))
            raise InputError(reason("agenda.in_the_past", start=then, now=now))
        if provenance.grant.generation > MAX_GENERATIONS:
            raise TooManyGenerations(reason("agenda.too_many_generations", limit=MAX_GENERATIONS))

    def arm(self, timer: Timer) -> Timer:
        """Raises Rejected when the calendar will not have it. After an Outage, reconciliation finishes the job."""
        try:
            # Look first: not every calendar promises to notice a repeated id.
            event = self._calendar.get(timer.key)
            if event is None:
                span = timer.start, timer.start + LENGTH
                self._writer.create(timer.key, timer.title, timer.description, span, timer.properties)
                event = self._writer.read_back(timer.key)
            if event.recurs:
                self._writer.cancel(timer.key)
                raise Rejected("the event came back with a recurrence, so it was removed")
        except Rejected:
            self.table.update(timer.key, lambda each: each.become("vanished"))
            raise
        return self.table.update(timer.key, lambda each: each.written_as(event)) or timer

    def adopt(self, event: Event, start: datetime, exposed: bool) -> None:
        timer = Timer(key=event.id, title=event.title, start=start, created=self._clock(), exposed=exposed)
        self.table.put(timer.written_as(event))
