"""One of the owner's Google calendars, shared with Morrow's account."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from agent.calendars.google.calendar import WRITING_ROLES
from agent.calendars.google.events import EventPage, EventReader, checked_id
from agent.core.appointments import AppointmentChange, own_addresses
from agent.core.calendar import Answer, Attendee, Author, Event, Span
from agent.core.errors import Duplicate
from agent.core.settings import Settings
from agent.google.failures import Gone
from agent.google.session import GoogleSession, Nothing
from agent.text.strings import encodable

_ZONE_MARGIN = timedelta(hours=26)
_EXPOSED = "morrow_exposed"
_ANSWERS: dict[str, Answer] = {"accepted": "accepted", "declined": "declined", "tentative": "tentative"}
_MADE_BY_GOOGLE = ("fromGmail", "birthday")  # from a mail or a contact, whoever is named as organizer
_TAKES_NO_TIME = ("birthday", "workingLocation")


class GoogleAppointments(EventReader):
    def __init__(self, session: GoogleSession, settings: Settings, calendar_id: str) -> None:
        super().__init__(session, settings, calendar_id)
        self._own = own_addresses(settings)

    def events(self, start: datetime, end: datetime) -> list[Event]:
        """Google places an all-day event by the calendar's time zone, which need not be the owner's."""
        found = self._list(start - _ZONE_MARGIN, end + _ZONE_MARGIN, singleEvents=True, orderBy="startTime")
        return [each for each in found if not (each.start and each.end) or (each.start < end and each.end > start)]

    def is_writable(self) -> bool:
        page = self._session.call(self._events.list(calendarId=self._id, maxResults=1), EventPage, repeatable=True)
        return page.access_role in WRITING_ROLES

    def add(self, change: AppointmentChange) -> Event | None:
        body = {
            "id": change.key,
            "summary": change.title,
            "description": change.notes,
            "location": change.place,
            "attendees": [{"email": address} for address in change.people],
            "extendedProperties": {"private": {_EXPOSED: "yes"}} if change.exposed else None,
            **self._times(change.span, all_day=change.all_day),
        }
        updates = "all" if change.people else "none"
        given = {key: value for key, value in body.items() if value}
        try:
            return self._call(self._events.insert(calendarId=self._id, body=given, sendUpdates=updates))
        except Duplicate:
            event = self.get(change.key)
            return None if event is None or event.deleted else event

    def move(self, event: Event, span: Span, *, all_day: bool) -> None:
        other_kind = {"dateTime" if all_day else "date": None}  # a patch merges, and null removes
        body = {edge: when | other_kind for edge, when in self._times(span, all_day=all_day).items()}
        self._call(self._conditional(self._events.patch, event, body=body), repeatable=False)

    def cancel(self, event: Event) -> None:
        with suppress(Gone):
            self._session.call(self._conditional(self._events.delete, event), Nothing, repeatable=False)

    def _conditional(self, method: Any, event: Event, **arguments: object) -> Any:
        updates = "all" if event.attendees else "none"
        request = method(calendarId=self._id, eventId=checked_id(event.id), sendUpdates=updates, **arguments)
        request.headers["If-Match"] = event.etag
        return request

    def _times(self, span: Span, *, all_day: bool) -> dict[str, dict[str, str]]:
        local = zip(("start", "end"), (moment.astimezone(self._zone) for moment in span), strict=True)
        if all_day:
            return {edge: {"date": moment.date().isoformat()} for edge, moment in local}
        return {edge: {"dateTime": moment.isoformat(timespec="seconds")} for edge, moment in local}

    def _malformed(self, number: int) -> Event:
        return Event(f"unreadable-{number}", appointment=True)

    def _with_details(self, event: Event, item: dict[str, Any]) -> Event:
        guests, kind = item.get("attendees") or (), item.get("eventType")
        # `self` marks whoever the calendar belongs to.
        own = [each for each in guests if each.get("email", "").lower() in self._own or each.get("self")]
        others_wrote = kind in _MADE_BY_GOOGLE or item.get("guestsCanModify") or _EXPOSED in event.properties
        by_owner = event.creator in self._owners and (event.organized_here or event.organizer in self._owners)
        return replace(
            event,
            appointment=True,
            author="owner" if by_owner and not others_wrote else "outsider",
            organized_here=event.organized_here and kind not in _MADE_BY_GOOGLE,
            attendees=tuple(_attendee(each) for each in guests if each.get("email", "").lower() not in self._own),
            answer=_attendee(own[0]).answer if own else None,
            takes_time=item.get("transparency") != "transparent" and kind not in _TAKES_NO_TIME,
            properties={},  # a stamp or a grant means nothing here
        )

    def _author(self, event: Event) -> Author:
        return event.author


def _attendee(guest: dict[str, Any]) -> Attendee:
    address, name = encodable(guest.get("email", "")).lower(), encodable(guest.get("displayName", ""))
    return Attendee(address, name, _ANSWERS.get(guest.get("responseStatus", ""), "unanswered"))
