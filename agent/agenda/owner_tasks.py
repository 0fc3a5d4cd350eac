"""The owner adds, edits, moves and deletes tasks through Morrow, on any kind of calendar."""

import secrets
from datetime import datetime, timedelta

from agent.agenda.markers import is_morrows_series, owner_properties
from agent.agenda.sanitiser import as_description, sanitise
from agent.agenda.task import check_task, grant_of
from agent.agenda.timers import Timer
from agent.agenda.writer import EventWriter
from agent.core.calendar import Calendar, Event, Span
from agent.core.clock import Clock
from agent.core.errors import InputError, Rejected, Stale
from agent.core.grant import OWNER
from agent.core.run import stable_key
from agent.core.settings import Settings
from agent.store.table import Table
from agent.text.catalog import reason
from agent.text.strings import one_line

LONGEST_MINUTES = 1440
_JUST_NOW = timedelta(minutes=2)  # a form gives whole minutes, and takes a moment to fill in


class OwnerTasks:
    """Each method raises InputError, with the reason for the owner, when it changes nothing."""

    def __init__(
        self, calendar: Calendar, writer: EventWriter, timers: Table[Timer], settings: Settings, clock: Clock
    ) -> None:
        self._calendar = calendar
        self._writer = writer
        self._timers = timers
        self._settings = settings
        self._clock = clock

    def add(self, title: str, start: datetime, minutes: int, description: str = "", id: str = "") -> Event:
        """The same `id` twice, as from a double click, makes one task."""
        event_id, description = stable_key("owner", id or secrets.token_hex()), as_description(description)
        check_task(OWNER, title, description, self._settings)
        self._check_ahead(start)
        try:
            return self._writer.create(event_id, title, description, _span(start, minutes), owner_properties(event_id))
        except Rejected as refusal:
            raise InputError(reason("agenda.change_refused", cause=str(refusal))) from None

    def edit(self, event_id: str, etag: str, title: str, description: str, start: datetime, minutes: int) -> Event:
        """The task keeps its grant: the words around the owner's edit may still be someone else's."""
        event = self._calendar.get(event_id)
        if event is None or event.deleted or event.start is None or event.end is None:
            raise InputError(reason("agenda.task_gone"))
        if event.author == "outsider" or event.all_day or (event.recurs and not is_morrows_series(event)):
            raise InputError(reason("agenda.not_editable"))
        description = as_description(description)
        if sanitise(description).text == sanitise(event.description).text:
            description = event.description  # with its links and formatting
        check_task(grant_of(event), title, description, self._settings)
        if start == event.start.replace(second=0):
            start = event.start  # or a finished task would move by some seconds, and run again
        else:
            self._check_ahead(start)
        try:
            edited = self._writer.edit(event, etag, one_line(title, len(title)), description, _span(start, minutes))
        except Stale:
            raise InputError(reason("agenda.changed_meanwhile")) from None
        except Rejected as refusal:
            raise InputError(reason("agenda.change_refused", cause=str(refusal))) from None
        self._timers.update(event_id, lambda timer: timer.move(start, edited.title))
        return edited

    def delete(self, event_id: str) -> None:
        try:
            self._writer.cancel(event_id)
        except Rejected as refusal:
            raise InputError(reason("agenda.change_refused", cause=str(refusal))) from None
        self._timers.update(event_id, lambda timer: timer.become("cancelled"))

    def _check_ahead(self, start: datetime) -> None:
        if start < self._clock() - _JUST_NOW:
            then, now = self._settings.format_time(start), self._settings.format_time(self._clock())
            raise InputError(reason("agenda.in_the_past", start=then, now=now))


def _span(start: datetime, minutes: int) -> Span:
    if not 1 <= minutes <= LONGEST_MINUTES:
        raise InputError(reason("agenda.bad_length", limit=LONGEST_MINUTES))
    return start, start + timedelta(minutes=minutes)
