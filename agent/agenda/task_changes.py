"""Move or cancel one of Morrow's tasks, at once or when the owner has approved it."""

from datetime import datetime

from pydantic import BaseModel

from agent.agenda.markers import edition_of
from agent.agenda.timers import LENGTH, Timers
from agent.agenda.writer import EventWriter
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.text.catalog import reason


class TaskChange(BaseModel, frozen=True):
    event_id: str
    edition: str  # of the event that the owner was shown
    start: datetime | None  # None cancels it


class TaskChanges:
    def __init__(self, calendar: Calendar, writer: EventWriter, timers: Timers, clock: Clock) -> None:
        self._calendar = calendar
        self._writer = writer
        self._timers = timers
        self._clock = clock

    def apply(self, event: Event, start: datetime | None) -> None:
        if start is None:
            self._writer.cancel(event.id)
            self._timers.table.update(event.id, lambda timer: timer.become("cancelled"))
        elif event.start and event.end:
            self._writer.move(event, (start, start + max(event.end - event.start, LENGTH / 5)))
            self._timers.table.update(event.id, lambda timer: timer.move(start, timer.title))

    def apply_approved(self, change: TaskChange) -> None:
        """Safe to repeat."""
        event = self._calendar.get(change.event_id)
        event = None if event is None or event.deleted else event
        if change.start == (event.start if event else None):
            return
        if event is None or edition_of(event) != change.edition:
            raise InputError(reason("task_changes.stale"))
        if change.start and change.start <= self._clock():
            raise InputError(reason("task_changes.past"))
        self.apply(event, change.start)
