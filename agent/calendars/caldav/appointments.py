"""The calendars of one of the owner's CalDAV accounts."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

from agent.calendars.caldav.account import DavAccount, appointment_calendars
from agent.calendars.caldav.client import Resource
from agent.calendars.caldav.collection import CalDavCollection
from agent.calendars.caldav.discovery import CALENDAR
from agent.calendars.ical.appointments import AppointmentFile, Viewer, appointments_in, new_appointment
from agent.calendars.ical.calendar import create_once
from agent.calendars.ical.document import Unreadable
from agent.calendars.ical.ids import split_id
from agent.calendars.ical.mirror import Copy, Mirror
from agent.core.appointments import AppointmentChange
from agent.core.calendar import Event, Span
from agent.core.errors import Duplicate, Rejected, Stale
from agent.core.run import stable_key
from agent.core.settings.accounts import Account
from agent.core.settings.calendars import CalDav

_USUAL_NAMES = ("calendar", "personal", "home", "default", "日历", "个人", "我的日历")


@dataclass(frozen=True)
class _Calendar:
    key: str  # begins the id of each of its events
    name: str
    writable: bool
    collection: CalDavCollection
    mirror: Mirror


class CalDavAppointments:
    def __init__(self, account: Account, viewer: Viewer, home: Path, work_url: str, organizer: str) -> None:
        self._dav = DavAccount(account, account.caldav_url, CALENDAR)
        self._default = account.default_calendar.casefold()
        self._viewer = viewer
        self._home = home
        self._work_url = work_url
        self._organizer = organizer

    def names(self) -> list[str]:
        return [each.name for each in self._calendars()]

    def default_name(self) -> str:
        return self._for_new_appointments(self._calendars()).name

    def events(self, start: datetime, end: datetime) -> list[Event]:
        with self._dav.reading():
            return [
                _placed(event, calendar, copy)
                for calendar in self._calendars()
                for copy in calendar.mirror.overlapping(start, end, None)
                if not copy.deleted
                for event in appointments_in(copy.text, self._viewer, start, end)
            ]

    def get(self, event_id: str) -> Event | None:
        if (found := self._find(event_id)) is None:
            return None
        original_start = split_id(event_id)[1]
        try:
            file = AppointmentFile(found[1].text, self._viewer)
            event = (file.instance(original_start) if file.recurs else None) if original_start else file.whole()
        except Unreadable:
            raise Rejected("CalDAV: the appointment can no longer be read") from None
        return event and _placed(event, *found)

    def is_writable(self) -> bool:
        return any(each.writable for each in self._calendars())

    def add(self, change: AppointmentChange) -> Event | None:
        if change.people and not self._organizer:
            raise Rejected("CalDAV: an invitation needs the account's address; set it in morrow.toml")
        calendars = self._calendars()
        known = [each for each in calendars if each.mirror.knows(change.key)]
        calendar = known[0] if known else self._for_new_appointments(calendars)
        if not known:
            with suppress(Duplicate):
                text = new_appointment(change, self._organizer, self._viewer)
                create_once(calendar.collection, calendar.mirror, f"{change.key}.ics", text)
        return self.get(f"{calendar.key}/{change.key}")

    def move(self, event: Event, span: Span, *, all_day: bool) -> None:
        calendar, copy = self._unchanged(event)
        text = AppointmentFile(copy.text, self._viewer).moved(event.original_start, span, all_day=all_day)
        calendar.collection.put(copy.name, text, copy.etag)

    def cancel(self, event: Event) -> None:
        calendar, copy = self._unchanged(event)
        file = AppointmentFile(copy.text, self._viewer)
        if event.original_start and (rest := file.without_instance(event.original_start)):
            calendar.collection.put(copy.name, rest, copy.etag)
        else:
            calendar.collection.delete(copy.name, copy.etag)

    def _unchanged(self, event: Event) -> tuple[_Calendar, Copy]:
        found = self._find(event.id)
        if found is None or found[1].etag != event.etag:
            raise Stale("the appointment has changed")
        return found

    def _find(self, event_id: str) -> tuple[_Calendar, Copy] | None:
        key, _, own_id = event_id.partition("/")
        calendar = next((each for each in self._calendars() if each.key == key), None)
        with self._dav.reading():
            copy = calendar.mirror.find(split_id(own_id)[0]) if calendar else None
        return (calendar, copy) if calendar and copy and not copy.deleted else None

    def _for_new_appointments(self, calendars: list[_Calendar]) -> _Calendar:
        """Never a guess among several: one of them may be shared with other people."""
        writable = [each for each in calendars if each.writable]
        names = [self._default] if self._default else _USUAL_NAMES
        if len(writable) == 1 and not self._default:
            return writable[0]
        if found := [each for name in names for each in writable if each.name.casefold() == name]:
            return found[0]
        if not writable:
            raise Rejected("CalDAV: this login may read the calendar but not write to it")
        raise Rejected("CalDAV: set the account's default_calendar to the name of the calendar for new appointments")

    def _calendars(self) -> list[_Calendar]:
        return [self._opened(each) for each in appointment_calendars(self._dav, self._work_url)]

    def _opened(self, resource: Resource) -> _Calendar:
        collection = CalDavCollection(CalDav(url=resource.url), self._dav.client)
        mirror = Mirror(self._home, f"appointments {resource.url}", collection, self._viewer.zone, self._viewer.clock)
        name = resource.text("d:displayname") or unquote(resource.url).rstrip("/").rpartition("/")[2]
        return _Calendar(stable_key(resource.url)[:8], name, resource.is_writable, collection, mirror)


def _placed(event: Event, calendar: _Calendar, copy: Copy) -> Event:
    return replace(event, id=f"{calendar.key}/{event.id}", etag=copy.etag)
