"""Read Google's JSON for one event."""

from datetime import UTC, date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from agent.core.calendar import Event
from agent.core.clock import at


def read_event(item: Any, calendar_id: str, zone: ZoneInfo) -> Event | None:
    """None when it is malformed."""
    try:
        event = _event(item, calendar_id, zone)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, OSError):
        return None
    return event if event.id and (event.deleted or (event.start and event.end)) else None


def _event(item: dict[str, Any], calendar_id: str, zone: ZoneInfo) -> Event:
    start, organizer = item.get("start") or {}, item.get("organizer") or {}
    private = (item.get("extendedProperties") or {}).get("private") or {}
    organizer_address = _text(organizer, "email").lower()
    return Event(
        id=_text(item, "id"),
        title=_text(item, "summary"),
        description=_text(item, "description"),
        start=_moment(start, zone),
        end=_moment(item.get("end") or start, zone),
        all_day=bool(start.get("date") and not start.get("dateTime")),
        deleted=item.get("status") == "cancelled",
        creator=_text(item.get("creator") or {}, "email").lower(),
        organizer=organizer_address,
        organized_here=organizer.get("self") is True or organizer_address == calendar_id.lower(),
        series_id=_text(item, "recurringEventId"),
        original_start=_moment(item.get("originalStartTime") or {}, zone),
        recurs=bool(item.get("recurrence")),
        location=_text(item, "location"),
        link=_text(item, "htmlLink"),
        etag=_text(item, "etag"),
        properties={key: _text(private, key) for key in private},
    )


def _text(fields: dict[str, Any], key: str) -> str:
    """Half an emoji, left where Google cut a field short, could be neither stored nor printed."""
    value: str = fields.get(key) or ""
    return value.encode(errors="replace").decode()


def _moment(when: dict[str, Any], zone: ZoneInfo) -> datetime | None:
    if not when.get("dateTime"):
        return at(date.fromisoformat(when["date"][:10]), time(), zone) if when.get("date") else None
    moment = datetime.fromisoformat(when["dateTime"])
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=ZoneInfo(when["timeZone"]) if when.get("timeZone") else zone)
    return moment.astimezone(UTC)
