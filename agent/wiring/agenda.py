"""The calendar that the settings name, its one writer, and timers."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from agent.core.calendar import Calendar, ReadOnlyCalendar
from agent.store.table import Table
from agent.wiring.messaging import MessagingParts

if TYPE_CHECKING:
    from agent.agenda.timers import Timers
    from agent.agenda.writer import EventWriter


class AgendaParts(MessagingParts):
    @cached_property
    def calendar(self) -> Calendar:
        from agent.calendars.google.calendar import GoogleCalendar

        return GoogleCalendar(self.google, self.settings)

    @cached_property
    def other_calendars(self) -> dict[str, ReadOnlyCalendar]:
        """The owner's own calendars, by the name that the settings give."""
        return {name: self.other_calendar(name) for name in self.settings.google.read_calendars}

    def other_calendar(self, name: str) -> ReadOnlyCalendar:
        from agent.calendars.google.events import GoogleAppointments

        return GoogleAppointments(self.google, self.settings, name)

    @cached_property
    def writer(self) -> EventWriter:
        from agent.agenda.writer import EventWriter

        return EventWriter(self.calendar, self.settings.google.write_gap_seconds, self.settings.owner.language)

    @cached_property
    def timers(self) -> Timers:
        from agent.agenda.timers import Timer, Timers

        return Timers(Table(self.store, "timer", Timer), self.calendar, self.writer, self.settings, self.clock)
