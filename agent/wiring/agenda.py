"""The calendar that the settings name, its one writer, and timers."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, cast

from agent.agenda.task_changes import TaskChanges
from agent.core.calendar import Calendar, Event
from agent.store.table import Table
from agent.wiring.appointments import AppointmentParts

if TYPE_CHECKING:
    from agent.agenda.alarms import TaskAlarms
    from agent.agenda.owner_tasks import OwnerTasks
    from agent.agenda.series import RecurringTasks
    from agent.agenda.timers import Timers
    from agent.agenda.warnings import EventWarnings
    from agent.agenda.writer import EventWriter
    from agent.calendars.builtin.collection import FolderCollection
    from agent.calendars.caldav.collection import CalDavCollection
    from agent.calendars.ical.calendar import IcalCalendar
    from agent.calendars.ical.collection import Collection
    from agent.calendars.ical.properties import SignedProperties
    from agent.core.preferences import Preferences


class AgendaParts(AppointmentParts):
    @cached_property
    def calendar(self) -> Calendar:
        if self.settings.calendar_kind == "builtin":
            return self._ical_calendar(self.built_in_calendar, "built-in")
        calendar = self._connected_calendar()
        return self._migrating(calendar, self.built_in_calendar) if self._has_tasks_to_move() else calendar

    @cached_property
    def built_in_calendar(self) -> FolderCollection:
        from agent.calendars.builtin.collection import FolderCollection

        return FolderCollection(self.settings.home)

    def _has_tasks_to_move(self) -> bool:
        from agent.calendars.builtin.collection import FOLDER

        return (self.settings.home / FOLDER).exists()

    def _connected_calendar(self) -> Calendar:
        if caldav := self.settings.caldav:
            return self._ical_calendar(self.caldav_collection, caldav.url)
        from agent.calendars.google.calendar import GoogleCalendar

        return GoogleCalendar(self.google, self.settings)

    def _migrating(self, calendar: Calendar, built_in: FolderCollection) -> Calendar:
        from agent.agenda.migration import EventCopier, MigratingCalendar
        from agent.calendars.ical.calendar import IcalCalendar

        copier = EventCopier(self._writer_for(calendar), self._signed_properties, self.settings.zone, self.clock)
        copy = calendar.adopt if isinstance(calendar, IcalCalendar) else copier.copy
        return cast(Calendar, MigratingCalendar(calendar, built_in, copy, self.event_warnings, self.clock))

    @cached_property
    def caldav_collection(self) -> CalDavCollection:
        from agent.calendars.caldav.collection import CalDavCollection

        assert self.settings.caldav
        return CalDavCollection(self.settings.caldav)

    def _ical_calendar(self, collection: Collection, address: str) -> IcalCalendar:
        from agent.calendars.ical.calendar import IcalCalendar
        from agent.calendars.ical.mirror import Mirror

        zone, on_unreadable = self.settings.home_zone, self.event_warnings.unreadable
        mirror = Mirror(self.settings.home, address, collection, zone, self.clock)
        return IcalCalendar(collection, mirror, self._signed_properties, on_unreadable, zone, self.clock)

    @cached_property
    def _signed_properties(self) -> SignedProperties:
        from agent.agenda.markers import SIGNED
        from agent.calendars.ical.properties import SignedProperties
        from agent.calendars.ical.signing import Signer

        return SignedProperties(Signer(self.settings.home, self.store), SIGNED)

    @cached_property
    def event_warnings(self) -> EventWarnings:
        from agent.agenda.warnings import EventWarnings

        return EventWarnings(self.notices, self.settings)

    @cached_property
    def owner_tasks(self) -> OwnerTasks:
        from agent.agenda.owner_tasks import OwnerTasks

        return OwnerTasks(self.calendar, self.writer, self.timers.table, self.settings, self.clock)

    @cached_property
    def writer(self) -> EventWriter:
        return self._writer_for(self.calendar)

    def _writer_for(self, calendar: Calendar) -> EventWriter:
        from agent.agenda.writer import EventWriter

        gap = self.settings.google.write_gap_seconds if self.settings.calendar_kind == "google" else 0
        return EventWriter(calendar, gap, self.settings.translate, self._set_alarm)

    @cached_property
    def task_alarms(self) -> TaskAlarms:
        from agent.agenda.alarms import TaskAlarms

        return TaskAlarms(self.alarms, self.settings)

    def _set_alarm(self, event: Event) -> None:
        self.task_alarms.set_for_written(event, self.clock())

    @cached_property
    def recurring_tasks(self) -> RecurringTasks:
        from agent.agenda.series import RecurringTasks

        return RecurringTasks(self.calendar, self.writer, self.settings, self.clock)

    @cached_property
    def preferences(self) -> Preferences:
        from agent.core.preferences import Preferences

        return Preferences(self.state, self.settings, self.clock)

    @cached_property
    def task_changes(self) -> TaskChanges:
        return TaskChanges(self.calendar, self.writer, self.timers, self.clock)

    @cached_property
    def timers(self) -> Timers:
        from agent.agenda.timers import Timer, Timers

        return Timers(Table(self.store, "timer", Timer), self.calendar, self.writer, self.settings, self.clock)
