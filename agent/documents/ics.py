"""An .ics file's events and to-dos, with their times in the owner's zone."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from icalendar import Calendar

from agent.core.channel import Attachment
from agent.documents.document import Document
from agent.documents.plain import read_text

_TIMES = {"DTSTART": "Starts", "DTEND": "Ends", "DUE": "Due", "RECURRENCE-ID": "Replaces the one of"}
_TEXTS = {"STATUS": "Status", "LOCATION": "Place", "URL": "Link", "DESCRIPTION": "Description"}
_PEOPLE = {"ORGANIZER": "Organizer", "ATTENDEE": "Invited"}


def read_calendar(file: Attachment, timezone: str) -> Document:
    # A long line may be folded in the middle of a character, so it is joined before it is decoded.
    joined = file.content.replace(b"\r\n ", b"").replace(b"\r\n\t", b"")
    text = read_text(Attachment(file.name, file.content_type, joined, file.charset)).text.strip()
    try:
        calendars = Calendar.from_ical(f"{text}\n".encode(), multiple=True)
        methods = [f"Method: {each['METHOD']}" for each in calendars if "METHOD" in each]
        items = (item for each in calendars for item in each.walk() if item.name in ("VEVENT", "VTODO"))
        described = ["\n".join(_lines(item, ZoneInfo(timezone))) for item in items]
    except (ValueError, AttributeError):
        described = []
    if not described:
        return Document(text=text, notes=("No event could be made out, so this is the file as it was written.",))
    return Document(text="\n\n".join(methods + described))


def _lines(item: Any, zone: ZoneInfo) -> Iterator[str]:
    yield f"{'To-do' if item.name == 'VTODO' else 'Event'}: {item.get('SUMMARY', '(no title)')}"
    for name, label in _TIMES.items():
        if name in item:
            moment = item[name].dt
            if name == "DTEND" and not isinstance(moment, datetime):  # it names the day after
                label, moment = "Last day", max(moment - timedelta(days=1), item.get("DTSTART", item[name]).dt)
            yield f"{label}: {_when(moment, zone, item[name].params.get('TZID', ''))}"
    if "DURATION" in item:
        yield f"Lasts: {item['DURATION'].dt}"
    for rule in _all(item, "RRULE"):
        yield f"Repeats: {rule.to_ical().decode()}"
    for name, label in {"RDATE": "Also on", "EXDATE": "Except"}.items():
        if moments := [each.dt for listed in _all(item, name) for each in listed.dts]:
            yield f"{label}: {'; '.join(_when(each, zone, '') for each in moments)}"
    for name, label in _PEOPLE.items():
        for person in _all(item, name):
            details = (person.params.get("CN"), str(person).rpartition(":")[2], person.params.get("PARTSTAT"))
            yield f"{label}: {', '.join(filter(None, details))}"
    yield from (f"{label}: {item[name]}" for name, label in _TEXTS.items() if item.get(name))


def _all(item: Any, name: str) -> list[Any]:
    value = item.get(name, [])
    return value if isinstance(value, list) else [value]


def _when(moment: date, zone: ZoneInfo, named_zone: str) -> str:
    if not isinstance(moment, datetime):
        return f"{moment:%A %Y-%m-%d}, all day"
    if moment.tzinfo is None:
        return f"{moment:%A %Y-%m-%d %H:%M} ({f'in the unknown zone {named_zone}' if named_zone else 'no zone given'})"
    local = moment.astimezone(zone)
    theirs = (
        f" ({moment:%Y-%m-%d %H:%M} {named_zone})" if named_zone and moment.utcoffset() != local.utcoffset() else ""
    )
    return f"{local:%A %Y-%m-%d %H:%M} {zone.key}{theirs}"
