"""Write iCalendar files. An edit keeps whatever else the owner's app put in the file."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import icalendar

from agent.calendars.ical.document import Component, Document
from agent.calendars.ical.ids import own_uid
from agent.calendars.ical.properties import write_properties
from agent.core.calendar import Repeat, Span
from agent.core.errors import Rejected
from agent.core.run import RETENTION, stable_key

MOST_STAMPED_INSTANCES = 500
ADDED = "X-ADDED-BY-MORROW"  # on an instance that is in the file only to carry a stamp
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff\ud800-\udfff]")


def new_file(
    event_id: str,
    texts: Mapping[str, str],
    span: Span,
    properties: Mapping[str, str],
    repeat: Repeat | None,
    now: datetime,
) -> str:
    event = icalendar.Event()
    event.add("UID", own_uid(event_id))
    event.add("DTSTAMP", now)
    for name, moment in zip(("DTSTART", "DTEND"), span, strict=True):
        event.add(name, moment.astimezone(repeat.zone if repeat else UTC))
    if repeat:
        event.add("RRULE", icalendar.vRecur.from_ical(repeat.rule))
        for moment in sorted(repeat.skipped):
            event.add("EXDATE", moment.astimezone(repeat.zone))
    _set_texts(event, texts)
    write_properties(event, properties)
    calendar = icalendar.Calendar(version="2.0", prodid="-//Morrow//Morrow//EN")
    calendar.add_component(event)
    calendar.add_missing_timezones()
    return _serialised(calendar)


class Editor(Document):
    def __init__(self, text: str, zone: ZoneInfo, now: datetime) -> None:
        super().__init__(text, zone)
        self._now = now

    def change(
        self,
        original_start: datetime | None,
        texts: Mapping[str, str],
        span: Span | None,
        properties: Mapping[str, str],
    ) -> str:
        """Change the event, or one of its instances, and return the file."""
        event = self._instance_to_change(original_start) if original_start else self.main or self.components[0]
        _set_texts(event, texts)
        write_properties(event, properties)
        if span:
            self._set_span(event, span)
            _replace(event, "SEQUENCE", int(event.get("SEQUENCE", 0)) + 1)
        return self._finished(event)

    def without_instance(self, original_start: datetime) -> str | None:
        """The file, or None if nothing is left of it."""
        if listed := self._listed_instance(original_start):
            self._remove([listed])
        if self.main:
            self.main.add("EXDATE", self._like_start(self.main, original_start), encode=False)
        return self._finished(self.main or self.components[0]) if self.components else None

    def _listed_instance(self, original_start: datetime) -> Component | None:
        listed = (each for each in self.components if "RECURRENCE-ID" in each)
        return next((each for each in listed if self.utc(each["RECURRENCE-ID"].dt) == original_start), None)

    def _instance_to_change(self, original_start: datetime) -> Component:
        if listed := self._listed_instance(original_start):
            return listed
        event = self.instance_component(original_start)
        if event is None or self.main is None:
            raise Rejected("the series no longer has that instance")
        self._forget_old_stamps()
        span = self.utc(event.start), self.utc(event.end)
        event["DTSTART"] = self.main["DTSTART"]
        self._set_span(event, span)
        event["RECURRENCE-ID"] = self._like_start(self.main, original_start)
        _replace(event, ADDED, self._content(event))
        self.calendar.add_component(event)
        return event

    def _forget_old_stamps(self) -> None:
        """Or a daily task's file would grow for ever. An instance that the owner has changed stays."""
        added = [each for each in self.components if ADDED in each and each[ADDED] == self._content(each)]
        added.sort(key=lambda each: self.utc(each.start), reverse=True)
        recent = sum(self.utc(each.start) > self._now - RETENTION for each in added)
        self._remove(added[min(recent, MOST_STAMPED_INSTANCES - 1) :])

    def _remove(self, events: list[Component]) -> None:
        gone = set(map(id, events))
        self.calendar.subcomponents = [each for each in self.calendar.subcomponents if id(each) not in gone]
        self.components = [each for each in self.components if id(each) not in gone]

    def _content(self, event: Component) -> str:
        return stable_key(event.get("SUMMARY", ""), event.get("DESCRIPTION", ""), self.utc(event.start))

    def _set_span(self, event: Component, span: Span) -> None:
        start, end = (self._like_start(event, moment) for moment in span)
        if (self.utc(start.dt), self.utc(end.dt)) != span:  # a repeated hour, or a whole day that is given a time
            start, end = (icalendar.vDDDTypes(moment.astimezone(UTC)) for moment in span)
        event.pop("DURATION", None)
        event["DTSTART"], event["DTEND"] = start, end

    def _like_start(self, event: Component, moment: datetime) -> Component:
        """The moment as the event writes its start: in its zone, floating, or as a date."""
        start = event["DTSTART"]
        if not isinstance(start.dt, datetime):
            return icalendar.vDDDTypes(moment.astimezone(self._zone).date())
        local = moment.astimezone(start.dt.tzinfo or self._zone).replace(tzinfo=start.dt.tzinfo, fold=0)
        value = icalendar.vDDDTypes(local)
        value.params = start.params.copy()
        return value

    def _finished(self, event: Component) -> str:
        for name in ("DTSTAMP", "LAST-MODIFIED"):
            _replace(event, name, self._now)
        return _serialised(self.calendar)


class _Text(icalendar.vText):
    def to_ical(self) -> bytes:
        """The library turns the backslash and N of a path such as C:\\Notes into a line break."""
        return b"\\\\".join(icalendar.vText(part).to_ical() for part in str(self).split("\\"))


def _serialised(calendar: Component) -> str:
    for event in calendar.walk("VEVENT"):
        for name, value in list(event.items()):
            if type(value) is icalendar.vText:
                event[name] = _Text(str(value), params=value.params)
    return str(calendar.to_ical().decode())


def _set_texts(event: Component, texts: Mapping[str, str]) -> None:
    for name, text in texts.items():
        _replace(event, name, _CONTROL_CHARACTERS.sub("", text))
    if "DESCRIPTION" in texts:
        event.pop("X-ALT-DESC", None)  # some apps would go on showing the old text from here


def _replace(event: Component, name: str, value: object) -> None:
    event.pop(name, None)
    event.add(name, value)
