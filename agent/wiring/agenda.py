"""The calendar that the settings name, its one writer, and timers."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from agent.core.calendar import Calendar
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
    def writer(self) -> EventWriter:
        from agent.agenda.writer import EventWriter

        return EventWriter(self.calendar, self.state, self.settings.google.write_gap_seconds)

    @cached_property
    def timers(self) -> Timers:
        from agent.agenda.timers import Timer, Timers

        return Timers(Table(self.store, "timer", Timer), self.calendar, self.writer, self.settings, self.clock)
