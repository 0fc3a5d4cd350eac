"""An iCalendar file from one of the owner's own calendars."""

import re
from collections.abc import Set
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import icalendar

from agent.calendars.ical.document import Component, Unreadable
from agent.calendars.ical.editing import ADDED, Editor, new_file
from agent.core.appointments import AppointmentChange
from agent.core.calendar import Answer, Attendee, Event, Span
from agent.core.clock import Clock

_ANSWERS: dict[str, Answer] = {
    "ACCEPTED": "accepted",
    "DECLINED": "declined",
    "DELEGATED": "declined",
    "TENTATIVE": "tentative",
}
_FOLD = re.compile(r"\r?\n[ \t]")
_OPEN_ENDED = re.compile(r"^(?:RRULE|RDATE|DURATION)[;:]", re.M | re.I)
_DAY = re.compile(r"^(?:DTSTART|DTEND|RECURRENCE-ID)[;:].*?(\d{8})(?:T\d{6}Z?)?\s*$", re.M | re.I)
_PLAIN_PARTS = {"FREQ", "INTERVAL", "COUNT", "UNTIL", "WKST", "BYMONTH", "BYDAY", "BYHOUR", "BYMINUTE", "BYSECOND"}
_ZONE_MARGIN = timedelta(days=2)


@dataclass(frozen=True)
class Viewer:
    """The owner, as far as reading their appointments needs."""

    addresses: Set[str]
    zone: ZoneInfo
    clock: Clock


def may_overlap(text: str, start: datetime, end: datetime) -> bool:
    """Judged from the dates in the text, which spares parsing years of history and works on a broken event too."""
    events = _FOLD.sub("", text).partition("BEGIN:VEVENT")[2].rpartition("END:VEVENT")[0]
    days = _DAY.findall(events)
    if not days or _OPEN_ENDED.search(events):
        return True
    return bool(min(days) <= f"{end + _ZONE_MARGIN:%Y%m%d}" and max(days) >= f"{start - _ZONE_MARGIN:%Y%m%d}")


def appointments_in(text: str, viewer: Viewer, start: datetime, end: datetime) -> list[Event]:
    if not may_overlap(text, start, end):
        return []
    try:
        file = AppointmentFile(text, viewer)
        return [event for event in file.between(start, end) if not event.deleted] if file.components else []
    except Unreadable:
        return [Event("unreadable", appointment=True)]


def new_appointment(change: AppointmentChange, organizer: str, viewer: Viewer) -> str:
    given = {"SUMMARY": change.title, "LOCATION": change.place, "DESCRIPTION": change.notes}
    texts = {name: text for name, text in given.items() if text}
    file = AppointmentFile(new_file(change.key, texts, change.span, {}, None, viewer.clock()), viewer)
    if change.people:
        file.main.add("ORGANIZER", f"mailto:{organizer}")
        file.main.add("ATTENDEE", f"mailto:{organizer}", {"PARTSTAT": "ACCEPTED", "ROLE": "CHAIR"})
    for address in change.people:
        file.main.add("ATTENDEE", f"mailto:{address}", {"PARTSTAT": "NEEDS-ACTION", "RSVP": "TRUE"})
    return file.with_times(file.main, change.span, all_day=change.all_day)


class AppointmentFile(Editor):
    def __init__(self, text: str, viewer: Viewer) -> None:
        super().__init__(text, viewer.zone, viewer.clock())
        self._own_addresses = viewer.addresses
        if not all(map(_is_quick_to_expand, self.components)):
            raise Unreadable

    def moved(self, original_start: datetime | None, span: Span, *, all_day: bool) -> str:
        """The file with the event, or one of its instances, at another time."""
        event = self._instance_to_change(original_start) if original_start else self.main
        event.pop(ADDED, None)  # the move is the owner's own, so it is never tidied away
        event["SEQUENCE"] = icalendar.vInt(int(event.get("SEQUENCE", 0)) + 1)
        return self.with_times(event, span, all_day=all_day)

    def with_times(self, event: Component, span: Span, *, all_day: bool) -> str:
        if all_day:
            event["DTSTART"] = icalendar.vDDDTypes(span[0].astimezone(self._zone).date())
        elif not isinstance(event["DTSTART"].dt, datetime):
            event["DTSTART"] = icalendar.vDDDTypes(span[0])
        self._set_span(event, span)
        return self._finished(event)

    def _event(self, component: Component, original_start: datetime | None) -> Event:
        def values(name: str) -> list[Component]:
            """Some apps leave these off an instance that they have changed."""
            found = component.get(name) or (self.main.get(name) if self.main else None) or []
            return found if isinstance(found, list) else [found]

        guests = [_attendee(each) for each in values("ATTENDEE")]
        organizer = next((_attendee(each).address for each in values("ORGANIZER")), "")
        is_own = not organizer or organizer in self._own_addresses
        answer = next((each.answer for each in guests if each.address in self._own_addresses), None)
        return replace(
            super()._event(component, original_start),
            appointment=True,
            author="outsider",  # nothing names the writer, and a server may put anyone's invitation here
            organizer=organizer,
            organized_here=is_own,
            attendees=tuple(each for each in guests if each.address not in self._own_addresses),
            answer=None if is_own and answer == "unanswered" else answer,
            takes_time=str(component.get("TRANSP", "")).upper() != "TRANSPARENT",
            properties={},
        )


def _is_quick_to_expand(event: Component) -> bool:
    """Anyone can send an invitation, and some rules that no calendar app writes take hours to work through."""
    rule = event.get("RRULE")
    if not isinstance(rule, dict):
        return rule is None
    period = str(rule.get("FREQ", [""])[0]).upper()
    if any(len(rule.get(part, ())) > 1 for part in ("BYMINUTE", "BYSECOND")):
        return False
    if event["DTSTART"].dt.year < 1970:
        return period == "YEARLY" and "BYHOUR" not in rule  # a birthday
    if period in ("HOURLY", "DAILY", "WEEKLY"):
        return set(rule) <= _PLAIN_PARTS
    return period in ("MONTHLY", "YEARLY")


def _attendee(value: Component) -> Attendee:
    """iCloud names its own users by a path, with the address in EMAIL."""
    text, parameters = unquote(str(value)).strip().lower(), value.params
    address = text.removeprefix("mailto:") if text.startswith("mailto:") else str(parameters.get("EMAIL", text)).lower()
    answer = _ANSWERS.get(str(parameters.get("PARTSTAT", "")).upper(), "unanswered")
    return Attendee(address, str(parameters.get("CN", "")), answer)
