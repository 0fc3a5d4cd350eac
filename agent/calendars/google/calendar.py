"""Google Calendar as Morrow's calendar, and the few calls that set one up."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from agent.calendars.google.events import SERVICE, EventPage, EventReader, checked_id, utc_text
from agent.core.calendar import Author, Event, Repeat, Span
from agent.core.errors import Rejected
from agent.core.install import ServerView, calendar_view, describe_install
from agent.core.run import Outcome
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.google.failures import Gone
from agent.google.session import GoogleSession, Identified, Nothing, Page, Shape

# Past these, Google drops or cuts the text and says nothing.
LONGEST_DESCRIPTION = 8192
LONGEST_PROPERTY_KEY = 44
LONGEST_PROPERTY_VALUE = 1024

_COLOUR_IDS: dict[Outcome, str] = {"done": "10", "failed": "11", "missed": "6", "skipped": "8", "refused": "4"}
WRITING_ROLES = ("owner", "writer", "writerWithoutPrivateAccess")


@dataclass(frozen=True)
class CalendarInfo:
    title: str
    role: str  # Morrow's own: owner, writer, reader or freeBusyReader

    @property
    def writable(self) -> bool:
        return self.role in WRITING_ROLES


class _Listed(Identified):
    summary: str = ""
    primary: bool = False


class _Described(Identified):
    description: str = ""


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


class GoogleCalendar(EventReader):
    def __init__(self, session: GoogleSession, settings: Settings) -> None:
        super().__init__(session, settings, settings.google.calendar_id)
        self._state = StateFile(settings.home)
        self._address = ""

    def events(
        self,
        start: datetime | None = None,
        end: datetime | None = None,
        *,
        deleted: bool = False,
        updated_since: datetime | None = None,
        having: tuple[str, str] | None = None,
        instances: bool = True,
    ) -> list[Event]:
        events = self._list(
            start,
            end,
            updatedMin=utc_text(updated_since),
            showDeleted=deleted,
            singleEvents=instances,
            orderBy="startTime" if instances else None,
            eventTypes="default",
            privateExtendedProperty="=".join(having) if having else None,
        )
        return [event for event in events if deleted or not event.deleted]  # updatedMin brings tombstones unasked

    def instance(self, series_id: str, original_start: datetime) -> Event | None:
        return self.get(f"{series_id}_{original_start.astimezone(UTC):%Y%m%dT%H%M%SZ}")

    def insert(
        self,
        event_id: str,
        title: str,
        description: str,
        start: datetime,
        end: datetime,
        properties: Mapping[str, str],
        repeat: Repeat | None = None,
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
            **self._span(start, end, repeat.zone if repeat else None),
        }
        if repeat:
            skipped = (f"EXDATE:{each.astimezone(UTC):%Y%m%dT%H%M%SZ}" for each in sorted(repeat.skipped))
            body["recurrence"] = [f"RRULE:{repeat.rule}", *skipped]
        return self._call(self._events.insert(calendarId=self._id, body=body, sendUpdates="none"))

    def patch(
        self,
        event_id: str,
        *,
        etag: str = "",
        title: str | None = None,
        description: str | None = None,
        span: Span | None = None,
        outcome: Outcome | None = None,
        location: str | None = None,
        properties: Mapping[str, str] | None = None,
    ) -> Event:
        changes = {
            "summary": title,
            "description": description,
            "colorId": _COLOUR_IDS.get(outcome) if outcome else None,
            "location": location,
            "extendedProperties": _private(properties) if properties else None,
            **(self._span(*span) if span else {}),
        }
        body = {key: value for key, value in changes.items() if value is not None}
        request = self._events.patch(calendarId=self._id, eventId=checked_id(event_id), body=body, sendUpdates="none")
        if etag:
            request.headers["If-Match"] = etag
        # After a lost answer, a second try would call its own change Stale.
        return self._call(request, repeatable=not etag)

    def delete(self, event_id: str) -> None:
        with suppress(Gone):
            request = self._events.delete(calendarId=self._id, eventId=checked_id(event_id), sendUpdates="none")
            self._session.call(request, Nothing, repeatable=True)

    def view(self) -> ServerView:
        return calendar_view(self._description(), self._session.last_date)

    def last_view(self) -> ServerView | None:
        return self._last_view

    def record_install(self, name: str) -> None:
        """Only the calendar's owner may do this."""
        body = {"description": describe_install(self._description(), name)}
        request = self._session.resource("calendar.calendars").patch(calendarId=self._id, body=body)
        self._session.call(request, Nothing, repeatable=True)

    def _description(self) -> str:
        request = self._session.resource("calendar.calendars").get(calendarId=self._id)
        return self._session.call(request, _Described, repeatable=True).description

    def own_calendars(self, title: str) -> list[str]:
        """The ids of the account's own secondary calendars with this title."""
        return [each.id for each in self._owned() if each.summary == title and not each.primary]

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
        page = self._session.call(self._events.list(calendarId=calendar_id, maxResults=1), EventPage, repeatable=True)
        return CalendarInfo(page.summary, page.access_role)

    def writers(self, calendar_id: str) -> list[str]:
        """Addresses, domains or "everyone", Morrow's own address included."""
        pages = self._session.pages(self._session.resource("calendar.acl").list, _RulePage, calendarId=calendar_id)
        scopes = (rule.scope for page in pages for rule in page.items if rule.role in WRITING_ROLES)
        names = {"everyone" if scope.type == "default" else scope.value.lower() for scope in scopes}
        return sorted(names - {calendar_id.lower()})  # a secondary calendar is listed as its own owner

    def _author(self, event: Event) -> Author:
        if not (event.creator and event.organized_here):
            return "outsider"
        if event.creator in self._owners:
            return "owner"
        return "morrow" if event.creator == self._own_address() else "outsider"

    def _own_address(self) -> str:
        """The signed-in account's address, which is the id of its primary calendar."""
        self._address = self._address or self._state.read().address
        if not self._address:
            self._address = next((each.id.lower() for each in self._owned() if each.primary), "")
            self._state.remember_address(self._address)
        return self._address

    def _owned(self) -> list[_Listed]:
        listing = self._session.resource("calendar.calendarList").list
        return [each for page in self._session.pages(listing, _ListPage, minAccessRole="owner") for each in page.items]

    def _span(self, start: datetime, end: datetime, zone: ZoneInfo | None = None) -> dict[str, Any]:
        zone = zone or self._zone
        return {
            key: {"dateTime": moment.astimezone(zone).isoformat(timespec="seconds"), "timeZone": zone.key}
            for key, moment in (("start", start), ("end", end))
        }


def _private(properties: Mapping[str, str]) -> dict[str, dict[str, str]]:
    if any(len(key) > LONGEST_PROPERTY_KEY or len(value) > LONGEST_PROPERTY_VALUE for key, value in properties.items()):
        raise Rejected(
            f"{SERVICE}: a property's key holds at most {LONGEST_PROPERTY_KEY} characters "
            f"and its value {LONGEST_PROPERTY_VALUE:,}"
        )
    return {"private": dict(properties)}
