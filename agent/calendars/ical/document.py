"""Read one iCalendar file. Series are expanded here, because servers get moved instances wrong."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

import icalendar
from recurring_ical_events import EventAdapter, Series

from agent.calendars.ical.ids import event_id_of, instance_id, is_own
from agent.calendars.ical.properties import read_properties
from agent.core.calendar import Event, Repeat, Span

MOST_INSTANCES = 20_000  # of one series, in one listing
FOREVER = datetime(1970, 1, 3, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
_PARSING = threading.Lock()
_SECOND = timedelta(seconds=1)
_SHORT_PERIODS = {"SECONDLY": _SECOND, "MINUTELY": timedelta(minutes=1), "HOURLY": timedelta(hours=1)}

Component = Any  # an icalendar.Event, whose values have a type for each property


class Unreadable(Exception):
    """The file is not iCalendar, or its times make no sense."""


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, AssertionError) as error:
        raise Unreadable from error


class Document:
    def __init__(self, text: str, zone: ZoneInfo) -> None:
        self._zone = zone
        with _reading():
            self.calendar = _parse(text)
            self.components: list[Component] = self.calendar.walk("VEVENT")
            for zone_part in (*self.calendar.walk("STANDARD"), *self.calendar.walk("DAYLIGHT")):
                _check_clock_changes(zone_part)
            for component in self.components:
                _check_times(component)
            self.uid = str(self.components[0]["UID"]) if self.components else ""
        self.id = event_id_of(self.uid)
        self.main: Component = next((each for each in self.components if "RECURRENCE-ID" not in each), None)
        self.recurs = any(name in each for each in self.components for name in ("RRULE", "RDATE", "RECURRENCE-ID"))
        self.has_attendees = any("ATTENDEE" in each for each in self.components)
        self._is_invitation = self.has_attendees or any("ORGANIZER" in each for each in self.components)

    def whole(self) -> Event:
        """The single event, or the series as one event."""
        with _reading():
            return self._event(self.main or self.components[0], None)

    def extent(self) -> Span:
        """No instance lies outside this."""
        event = self.whole()
        return FOREVER if self.recurs or not (event.start and event.end) else (event.start, event.end)

    def between(self, start: datetime, end: datetime) -> list[Event]:
        with _reading():
            if self.recurs:
                events = [self._event(each, original) for original, each in self._occurrences(start, end)]
            else:
                events = [self.whole()]
        return [event for event in events if overlaps(event, start, end)]

    def instance(self, original_start: datetime) -> Event | None:
        with _reading():
            component = self.instance_component(original_start)
            return self._event(component, original_start) if component else None

    def instance_component(self, original_start: datetime) -> Component | None:
        """A copy, with the instance's own times. None if the series has no such instance, or no longer has."""
        changed = [each for each in self.components if "RECURRENCE-ID" in each]
        shifts = {
            self.utc(each.start) - self.utc(each["RECURRENCE-ID"].dt)
            for each in changed
            if "RANGE" in each["RECURRENCE-ID"].params or self.utc(each["RECURRENCE-ID"].dt) == original_start
        }
        for start in (original_start + shift for shift in {timedelta(0), *shifts}):
            for original, component in self._occurrences(start, start + _SECOND):
                if original == original_start:
                    return component
        return None

    def changed_instances(self) -> list[datetime]:
        """The original start of each instance that the file lists apart from its series."""
        return [self.utc(each["RECURRENCE-ID"].dt) for each in self.components if "RECURRENCE-ID" in each]

    def repeat(self, skipped: set[datetime]) -> Repeat:
        """The series' rule, less its deleted instances and those given. Raises Unreadable if one rule cannot say it."""
        with _reading():
            main: Component = self.main
            ranges = any("RANGE" in each["RECURRENCE-ID"].params for each in self.components if each is not main)
            if main is None or "RDATE" in main or ranges:
                raise Unreadable
            zone = main.start.tzinfo if isinstance(main.start.tzinfo, ZoneInfo) else self._zone
            deleted = frozenset(map(self.utc, main.exdates))
            return Repeat(main["RRULE"].to_ical().decode(), zone, deleted | skipped)

    def utc(self, moment: date) -> datetime:
        """A floating time, and the start of a whole day, are the owner's."""
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        return (moment if moment.tzinfo else moment.replace(tzinfo=self._zone)).astimezone(UTC)

    def _occurrences(self, start: datetime, end: datetime) -> Iterator[tuple[datetime, Component]]:
        """Each instance's original start and component. There may be a few from just outside the span."""
        # The library compares wall-clock times, which are out of order around a clock change.
        hours = timedelta(hours=2)
        offsets = {each.astimezone(self._zone).utcoffset() for each in (start - hours, start, end, end + hours)}
        margin = hours if len(offsets) > 1 else _SECOND
        start, end = (start - margin).astimezone(self._zone), (end + margin).astimezone(self._zone)
        series = Series([EventAdapter(self._begun_near(each, start)) for each in self.components])
        occurrences = list(islice(series.between(start, end), MOST_INSTANCES + 1))
        if len(occurrences) > MOST_INSTANCES:
            raise Unreadable
        for occurrence in occurrences:
            component: Component = occurrence.as_component(keep_recurrence_attributes=False)
            yield self.utc(component["RECURRENCE-ID"].dt), component

    def _begun_near(self, component: Component, start: datetime) -> Component:
        """The same series with a later first instance: counting the minutes from years ago would take long."""
        rule = component.get("RRULE")
        if not isinstance(rule, dict) or "COUNT" in rule or rule["FREQ"][0] not in _SHORT_PERIODS:
            return component
        period = _SHORT_PERIODS[rule["FREQ"][0]] * int(rule.get("INTERVAL", [1])[0])
        skipped = max(0, (start - self.utc(component.end) - timedelta(hours=3)) // period - 1) * period
        later = component.copy()
        later.start, later.end = component.start + skipped, component.end + skipped
        return later

    def _event(self, component: Component, original_start: datetime | None) -> Event:
        start = self.utc(component.start)
        return Event(
            id=instance_id(self.id, original_start) if original_start else self.id,
            title=_text(component, "SUMMARY"),
            description=_text(component, "DESCRIPTION"),
            start=start,
            end=max(start, self.utc(component.end)),
            all_day=not isinstance(component.start, datetime),
            deleted=_text(component, "STATUS").upper() == "CANCELLED",
            # Nothing here names a writer, so whoever can write to the calendar is the owner.
            author="outsider" if self._is_invitation else "morrow" if is_own(self.uid) else "owner",
            organizer=_text(component, "ORGANIZER").lower().removeprefix("mailto:"),
            organized_here=not self._is_invitation,
            series_id=self.id if original_start else "",
            original_start=original_start,
            recurs=self.recurs and not original_start,
            location=_text(component, "LOCATION"),
            properties=read_properties(component),
        )


def overlaps(event: Event, start: datetime, end: datetime) -> bool:
    return event.start is not None and event.end is not None and event.start < end and event.end > start


def _parse(text: str) -> Component:
    """The library keeps the first zone that it met under a name, and Outlook gives many zones one name."""
    with _PARSING:
        icalendar.timezone.tzp.use_default()  # forgets them
        return icalendar.Calendar.from_ical(text.removeprefix("\ufeff").encode())


def _check_times(component: Component) -> None:
    """The library takes a time in an unknown zone for a floating one, which would run at the wrong hour."""
    start = component["DTSTART"]
    if isinstance(start.dt, datetime) and "TZID" in start.params and start.dt.tzinfo is None:
        raise Unreadable
    rule = component.get("RRULE")
    if isinstance(rule, dict) and int(rule.get("INTERVAL", [1])[0]) < 1:  # it would never get past its first instance
        raise Unreadable


def _check_clock_changes(zone_part: Component) -> None:
    """A zone whose clocks change every second would take hours to look a time up in."""
    rule = zone_part.get("RRULE", {"FREQ": ["YEARLY"]})
    if rule["FREQ"] != ["YEARLY"] or any(len(rule.get(part, ())) > 1 for part in ("BYHOUR", "BYMINUTE", "BYSECOND")):
        raise Unreadable


def _text(component: Component, name: str) -> str:
    value = component.get(name, "")
    return str(value[0] if isinstance(value, list) else value)
