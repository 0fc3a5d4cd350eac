"""Move the built-in calendar's tasks to a calendar that the owner has connected since."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

from agent.agenda.markers import MARK, own_stamp, owner_properties, provenance_of, provenance_properties, roots_of
from agent.agenda.warnings import EventWarnings
from agent.agenda.writer import EventWriter
from agent.calendars.builtin.collection import MOVED_PREFIX, FolderCollection
from agent.calendars.ical.collection import Item
from agent.calendars.ical.document import Document, Unreadable
from agent.calendars.ical.properties import SignedProperties
from agent.core.calendar import Calendar, Event, Repeat
from agent.core.clock import Clock
from agent.core.errors import Rejected
from agent.core.run import RETENTION, stable_key


class MigratingCalendar:
    """Stands for the new calendar, and finishes the move before its first use. Half moved, it would look emptied."""

    def __init__(
        self,
        calendar: Calendar,
        old: FolderCollection,
        copy: Callable[[Item], None],
        warnings: EventWarnings,
        clock: Clock,
    ) -> None:
        self._calendar = calendar
        self._old = old
        self._copy = copy
        self._warnings = warnings
        self._clock = clock
        self._is_moved = False

    def __getattr__(self, name: str) -> Any:
        def after_the_move(*arguments: object, **named: object) -> object:
            if not self._is_moved:
                self._move()
            return getattr(self._calendar, name)(*arguments, **named)

        return after_the_move

    def _move(self) -> None:
        """After an Outage it starts again, and copying an event twice makes one."""
        kept_in = f"{MOVED_PREFIX}{self._clock():%Y%m%d-%H%M%S}"
        with self._old.moving_out(kept_in) as items:
            for item in items:
                try:
                    self._copy(item)
                except (Unreadable, Rejected):
                    self._warnings.not_moved(item, kept_in)
        self._is_moved = True


class EventCopier:
    """Writes an iCalendar file's tasks anew, for a calendar that takes no files."""

    def __init__(self, writer: EventWriter, properties: SignedProperties, zone: ZoneInfo, clock: Clock) -> None:
        self._writer = writer
        self._properties = properties
        self._zone = zone
        self._clock = clock

    def copy(self, item: Item) -> None:
        document = Document(item.text, self._zone)
        if not document.recurs:
            return self._write(document.whole())
        changed = document.changed_instances()
        self._write(document.whole(), document.repeat(set(changed)))
        for instance in filter(None, map(document.instance, changed)):
            self._write(instance)

    def _write(self, event: Event, repeat: Repeat | None = None) -> None:
        if event.deleted or not (event.start and event.end) or (not repeat and event.end < self._clock() - RETENTION):
            return
        if event.all_day or event.author == "outsider":
            raise Rejected("it is not a task")
        span = event.start, event.end
        event = replace(event, properties=self._properties.verified(event.series_id or event.id, event.properties))
        if event.author == "morrow" and not event.series_id:  # with its id, its run, stamp and grant stay valid
            self._writer.create(event.id, event.title, event.description, span, event.properties, repeat)
        elif repeat or not (own_stamp(event) or event.properties.get(MARK) in roots_of(event)):
            new_id, provenance = stable_key("moved", event.id), provenance_of(event)
            properties = provenance_properties(provenance.for_event(new_id)) if provenance else {}
            if event.author == "owner":
                properties = owner_properties(new_id)
            self._writer.create(new_id, event.title, event.description, span, properties, repeat)
