"""Google Calendar as Morrow's calendar, and the few calls that set one up."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import ConfigDict, model_validator

from agent.calendars.google.events import read_event
from agent.core.calendar import Event
from agent.core.errors import Outage, Rejected
from agent.core.log import log
from agent.core.settings import Settings
from agent.google.failures import Gone
from agent.google.session import GoogleSession, Identified, Nothing, Page, Shape

SERVICE = "Google Calendar"
MOST_EVENTS = 50_000
# Past these, Google drops or cuts the text and says nothing.
LONGEST_DESCRIPTION = 8192
LONGEST_PROPERTY_KEY = 44
LONGEST_PROPERTY_VALUE = 1024

_WRITING_ROLES = ("owner", "writer", "writerWithoutPrivateAccess")


@dataclass(frozen=True)
class CalendarInfo:
    title: str
    role: str  # Morrow's own: owner, writer, reader or freeBusyReader

    @property
    def writable(self) -> bool:
        return self.role in _WRITING_ROLES


class _EventJson(Identified):
    model_config = ConfigDict(extra="allow")


class _EventPage(Page):
    kind: str = ""
    summary: str = ""
    access_role: str = ""
    items: tuple[Any, ...] = ()

    @model_validator(mode="after")
    def _is_a_list(self) -> "_EventPage":
        if not self.model_fields_set:
            raise ValueError("some other JSON must not pass for an empty calendar")
        return self


class _Listed(Identified):
    summary: str = ""
    primary: bool = False


class _ListPage(Page):
    items: tuple[_Listed, ...] = ()


class _Scope(Shape):
    type: str
    value: str = ""


class _Rule(Shape):
    role: str
    scope: _Scope


class _RulePage(Page):
    items: tuple[_Rule, ...] = ()


class GoogleCalendar:
    def __init__(self, session: GoogleSession, settings: Settings) -> None:
        self._session = session
        self._id = settings.google.calendar_id
        self._zone = settings.zone

    def events(
        self,
        start: datetime | None = None,
        end: datetime | None = None,
        *,
        calendar_id: str | None = None,
        deleted: bool = False,
        updated_since: datetime | None = None,
        having: tuple[str, str] | None = None,
        instances: bool = True,
    ) -> list[Event]:
        if start and end and start >= end:
            return []
        calendar_id = calendar_id or self._id
        pages = self._session.pages(
            self._events.list,
            _EventPage,
            calendarId=calendar_id,
            timeMin=_utc(start),
            timeMax=_utc(end and end + timedelta(microseconds=999_999)),  # Google ignores fractions: round up
            updatedMin=_utc(updated_since),
            showDeleted=deleted,
            singleEvents=instances,
            orderBy="startTime" if instances else None,
            eventTypes="default",
            privateExtendedProperty="=".join(having) if having else None,
            maxResults=2500,
        )
        found: dict[str, Event] = {}  # an event that moves while the pages are read can come twice
        for item in (item for page in pages for item in page.items):
            if (event := read_event(item, calendar_id, self._zone)) is None:
                log.warning("passed over a malformed event")
            elif deleted or not event.deleted:  # updatedMin brings tombstones unasked
                found[event.id] = event
            if len(found) > MOST_EVENTS:
                raise Rejected(f"{SERVICE}: more than {MOST_EVENTS:,} events; ask for a shorter span")
        return list(found.values())

    def get(self, event_id: str, *, calendar_id: str | None = None) -> Event | None:
        calendar_id = calendar_id or self._id
        try:
            return self._event(self._events.get(calendarId=calendar_id, eventId=_checked(event_id)), calendar_id)
        except Gone:
            return None

    def insert(
        self, event_id: str, title: str, description: str, start: datetime, end: datetime, properties: Mapping[str, str]
    ) -> Event:
        """The id makes it safe to repeat: when the answer is lost, the second try raises Duplicate."""
        if len(description) > LONGEST_DESCRIPTION:
            raise Rejected(f"{SERVICE}: a description holds at most {LONGEST_DESCRIPTION:,} characters")
        body = {
            "id": event_id,
            "summary": title,
            "description": description,
            "reminders": {"useDefault": False},
            "extendedProperties": _private(properties),
            **self._span(start, end),
        }
        return self._event(self._events.insert(calendarId=self._id, body=body, sendUpdates="none"), self._id)

    def patch(
        self,
        event_id: str,
        *,
        etag: str = "",
        span: tuple[datetime, datetime] | None = None,
        colour: str | None = None,
        location: str | None = None,
        properties: Mapping[str, str] | None = None,
    ) -> Event:
        changes = {
            "colorId": colour,
            "location": location,
            "extendedProperties": _private(properties) if properties else None,
            **(self._span(*span) if span else {}),
        }
        body = {key: value for key, value in changes.items() if value is not None}
        request = self._events.patch(calendarId=self._id, eventId=_checked(event_id), body=body, sendUpdates="none")
        if etag:
            request.headers["If-Match"] = etag
        # After a lost answer, a second try would call its own change Stale.
        return self._event(request, self._id, repeatable=not etag)

    def delete(self, event_id: str) -> None:
        with suppress(Gone):
            request = self._events.delete(calendarId=self._id, eventId=_checked(event_id), sendUpdates="none")
            self._session.call(request, Nothing, repeatable=True)

    def own_calendars(self, title: str) -> list[str]:
        """The ids of the account's own secondary calendars with this title."""
        listing = self._session.resource("calendar.calendarList").list
        pages = self._session.pages(listing, _ListPage, minAccessRole="owner")
        return [each.id for page in pages for each in page.items if each.summary == title and not each.primary]

    def create_calendar(self, title: str) -> str:
        request = self._session.resource("calendar.calendars").insert(
            body={"summary": title, "timeZone": self._zone.key}
        )
        return self._session.call(request, Identified, repeatable=False).id

    def share(self, calendar_id: str, address: str) -> None:
        """Let this person write. Google mails them the link that adds the calendar."""
        rule = {"role": "writer", "scope": {"type": "user", "value": address}}
        request = self._session.resource("calendar.acl").insert(calendarId=calendar_id, body=rule)
        self._session.call(request, Nothing, repeatable=False)

    def describe(self, calendar_id: str) -> CalendarInfo:
        """Read from a page of events, which also works for a shared calendar that is not in the account's list."""
        page = self._session.call(self._events.list(calendarId=calendar_id, maxResults=1), _EventPage, repeatable=True)
        return CalendarInfo(page.summary, page.access_role)

    def writers(self, calendar_id: str) -> list[str]:
        """Addresses, domains or "everyone", Morrow's own address included."""
        pages = self._session.pages(self._session.resource("calendar.acl").list, _RulePage, calendarId=calendar_id)
        scopes = (rule.scope for page in pages for rule in page.items if rule.role in _WRITING_ROLES)
        names = {"everyone" if scope.type == "default" else scope.value.lower() for scope in scopes}
        return sorted(names - {calendar_id.lower()})  # a secondary calendar is listed as its own owner

    @property
    def _events(self) -> Any:
        return self._session.resource("calendar.events")

    def _event(self, request: Any, calendar_id: str, *, repeatable: bool = True) -> Event:
        item = self._session.call(request, _EventJson, repeatable=repeatable)
        if event := read_event(dict(item), calendar_id, self._zone):
            return event
        raise Outage(SERVICE, "the event in the answer is malformed")

    def _span(self, start: datetime, end: datetime) -> dict[str, Any]:
        return {
            key: {"dateTime": moment.astimezone(self._zone).isoformat(timespec="seconds"), "timeZone": self._zone.key}
            for key, moment in (("start", start), ("end", end))
        }


def _utc(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat(timespec="seconds") if moment else None


def _checked(event_id: str) -> str:
    """The URL of an event named ".." is that of the calendar itself."""
    if not event_id.strip("."):
        raise Gone(f"{SERVICE}: that is not an event's id")
    return event_id


def _private(properties: Mapping[str, str]) -> dict[str, dict[str, str]]:
    if any(len(key) > LONGEST_PROPERTY_KEY or len(value) > LONGEST_PROPERTY_VALUE for key, value in properties.items()):
        raise Rejected(
            f"{SERVICE}: a property's key holds at most {LONGEST_PROPERTY_KEY} characters "
            f"and its value {LONGEST_PROPERTY_VALUE:,}"
        )
    return {"private": dict(properties)}
