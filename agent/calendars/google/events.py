"""Read events from any Google calendar that the account may see."""

from abc import ABC, abstractmethod
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, model_validator

from agent.core.calendar import Author, Event
from agent.core.clock import at
from agent.core.errors import Outage, Rejected
from agent.core.install import ServerView, calendar_view
from agent.core.log import log
from agent.core.settings import Settings
from agent.google.failures import Gone
from agent.google.session import GoogleSession, Identified, Page
from agent.text.strings import encodable

SERVICE = "Google Calendar"
MOST_EVENTS = 50_000


class _EventJson(Identified):
    model_config = ConfigDict(extra="allow")


class EventPage(Page):
    kind: str = ""
    summary: str = ""
    description: str = ""
    access_role: str = ""
    items: tuple[Any, ...] = ()

    @model_validator(mode="after")
    def _is_a_list(self) -> "EventPage":
        if not self.model_fields_set:
            raise ValueError("some other JSON must not pass for an empty calendar")
        return self


class EventReader(ABC):
    def __init__(self, session: GoogleSession, settings: Settings, calendar_id: str) -> None:
        self._session = session
        self._id = calendar_id
        self._zone = settings.home_zone
        self._last_view: ServerView | None = None
        self._owners = settings.owner.emails

    @abstractmethod
    def _author(self, event: Event) -> Author: ...

    def _with_details(self, event: Event, item: dict[str, Any]) -> Event:
        return event

    def _malformed(self, number: int) -> Event | None:
        """What stands in a listing for an event that cannot be read."""
        log.warning("passed over a malformed event")
        return None

    def get(self, event_id: str) -> Event | None:
        try:
            return self._call(self._events.get(calendarId=self._id, eventId=checked_id(event_id)))
        except Gone:
            return None

    def _list(self, start: datetime | None, end: datetime | None, **query: object) -> list[Event]:
        if start and end and start >= end:
            return []
        pages = self._session.pages(
            self._events.list,
            EventPage,
            calendarId=self._id,
            timeMin=utc_text(start),
            timeMax=utc_text(end and end + timedelta(microseconds=999_999)),  # Google ignores fractions: round up
            maxResults=2500,
            **query,
        )
        found: dict[str, Event] = {}  # an event that moves while the pages are read can come twice
        for item in (item for page in pages for item in self._noted(page).items):
            if event := self._read(item) or self._malformed(len(found)):
                found[event.id] = event
            if len(found) > MOST_EVENTS:
                raise Rejected(f"{SERVICE}: more than {MOST_EVENTS:,} events; ask for a shorter span")
        return list(found.values())

    def _noted(self, page: EventPage) -> EventPage:
        self._last_view = calendar_view(page.description, self._session.last_date)
        return page

    @property
    def _events(self) -> Any:
        return self._session.resource("calendar.events")

    def _call(self, request: Any, *, repeatable: bool = True) -> Event:
        if event := self._read(dict(self._session.call(request, _EventJson, repeatable=repeatable))):
            return event
        raise Outage(SERVICE, "the event in the answer is malformed")

    def _read(self, item: Any) -> Event | None:
        """None when it is malformed."""
        try:
            event = self._with_details(_parse(item, self._id, self._zone), item)
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, OSError):
            return None
        complete = event.id and (event.deleted or (event.start and event.end))
        return replace(event, author=self._author(event)) if complete else None


def utc_text(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat(timespec="seconds") if moment else None


def checked_id(event_id: str) -> str:
    """The URL of an event named ".." is that of the calendar itself."""
    if not event_id.strip("."):
        raise Gone(f"{SERVICE}: that is not an event's id")
    return event_id


def _parse(item: dict[str, Any], calendar_id: str, zone: ZoneInfo) -> Event:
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
    return encodable(value)


def _moment(when: dict[str, Any], zone: ZoneInfo) -> datetime | None:
    if not when.get("dateTime"):
        return at(date.fromisoformat(when["date"][:10]), time(), zone) if when.get("date") else None
    moment = datetime.fromisoformat(when["dateTime"])
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=ZoneInfo(when["timeZone"]) if when.get("timeZone") else zone)
    return moment.astimezone(UTC)
