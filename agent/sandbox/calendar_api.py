"""Calendar v3 over HTTP."""

import re
import secrets
from datetime import datetime
from itertools import islice

from agent.sandbox.calendar import EARLIEST, Calendar, Place, Query, place
from agent.sandbox.calendars import Calendars
from agent.sandbox.event import Event, read_moment
from agent.sandbox.wire import Json, Refusal, Request, Route

DEFAULT_PAGE, MAX_PAGE = 250, 2500
READ_ONLY = ("kind", "etag", "htmlLink", "created", "creator", "organizer", "recurringEventId", "originalStartTime")
ROLES = ("none", "freeBusyReader", "reader", "writer", "owner")


class CalendarApi:
    def __init__(self, calendars: Calendars) -> None:
        self._calendars = calendars

    def routes(self) -> list[Route]:
        one, listed = "/calendar/v3/calendars/([^/]+)", "/calendar/v3/users/me/calendarList"
        return [
            Route("calendar.events.list", "GET", f"{one}/events", self._list),
            Route("calendar.events.insert", "POST", f"{one}/events", self._insert),
            Route("calendar.events.get", "GET", f"{one}/events/([^/]+)", self._get),
            Route("calendar.events.patch", "PATCH", f"{one}/events/([^/]+)", self._patch),
            Route("calendar.events.delete", "DELETE", f"{one}/events/([^/]+)", self._delete),
            Route("calendar.calendars.insert", "POST", "/calendar/v3/calendars", self._create),
            Route("calendar.calendars.get", "GET", one, lambda _, id: _about(self._calendar(id))),
            Route("calendar.calendars.patch", "PATCH", one, self._describe),
            Route("calendar.acl.list", "GET", f"{one}/acl", self._rules),
            Route("calendar.acl.insert", "POST", f"{one}/acl", self._share),
            Route("calendar.calendarList.list", "GET", listed, self._entries),
            Route("calendar.calendarList.get", "GET", f"{listed}/([^/]+)", lambda _, id: self._entry(id)),
            Route("calendar.calendarList.insert", "POST", listed, lambda request: self._entry(request.json()["id"])),
        ]

    def _calendar(self, id: str, role: str = "reader") -> Calendar:
        calendar = self._calendars.by_id.get(self._calendars.account if id == "primary" else id)
        if calendar is None:
            raise Refusal(404, "Not Found")
        if ROLES.index(calendar.role) < ROLES.index(role):
            raise Refusal(403, f"You need to have {role} access to this calendar.", "requiredAccessLevel")
        return calendar

    def _list(self, request: Request, calendar_id: str) -> Json:
        calendar, query = self._calendar(calendar_id), _query(request)
        size = min(request.page_size(DEFAULT_PAGE, MAX_PAGE), self._calendars.page_size or MAX_PAGE)
        page = {key: value for key, value in _about(calendar).items() if key != "id"}
        page |= {"kind": "calendar#events", "accessRole": calendar.role, "items": []}
        token = request.param("pageToken", f"{EARLIEST.isoformat()}|")
        if self._calendars.empty_pages and not token.startswith("!"):
            return page | {"nextPageToken": f"!{token}"}
        cursor = _cursor(token.removeprefix("!"))
        order = _by_update if request.param("orderBy") == "updated" else place
        if order is place:
            found = list(islice(calendar.search(query, cursor), size + 1))
        else:
            found = sorted((event for event in calendar.search(query) if order(event) >= cursor), key=order)
        page["items"] = [event.shown for event in found[:size]]
        if len(found) > size:
            moment, id = order(found[size])
            page["nextPageToken"] = f"{moment.isoformat()}|{id}"
        return page

    def _insert(self, request: Request, calendar_id: str) -> Json:
        calendar, body = self._calendar(calendar_id, "writer"), _writable(request)
        body["id"] = body.get("id") or secrets.token_hex(13)
        if not re.fullmatch("[a-v0-9]{5,1024}", body["id"]):
            raise Refusal(400, "Invalid resource id value.")
        return self._notify(request, calendar.insert(body, self._calendars.account, calendar.id)).shown

    def _get(self, request: Request, calendar_id: str, id: str) -> Json:
        return _event(request, self._calendar(calendar_id), id).shown

    def _patch(self, request: Request, calendar_id: str, id: str) -> Json:
        calendar = self._calendar(calendar_id, "writer")
        changed = calendar.patch(_event(request, calendar, id), _writable(request) | {"id": id})
        return self._notify(request, changed).shown

    def _delete(self, request: Request, calendar_id: str, id: str) -> None:
        calendar = self._calendar(calendar_id, "writer")
        event = _event(request, calendar, id)
        if event.cancelled:
            raise Refusal(410, "Resource has been deleted")
        self._notify(request, calendar.patch(event, {"status": "cancelled"}))

    def _notify(self, request: Request, event: Event) -> Event:
        if request.param("sendUpdates") == "all":
            self._calendars.notified += [guest["email"] for guest in event.body.get("attendees", ())]
        return event

    def _create(self, request: Request) -> Json:
        body = request.json()
        if not body.get("summary"):
            raise Refusal(400, "Missing summary.", "required")
        id = f"{secrets.token_hex(16)}@group.calendar.google.com"
        return _about(self._calendars.create(id, body["summary"], body.get("timeZone", "UTC")))

    def _describe(self, request: Request, calendar_id: str) -> Json:
        calendar = self._calendar(calendar_id, "owner")
        calendar.description = request.json().get("description", calendar.description)
        return _about(calendar)

    def _rules(self, request: Request, calendar_id: str) -> Json:
        return {"kind": "calendar#acl", "items": list(self._calendar(calendar_id, "writer").acl.values())}

    def _share(self, request: Request, calendar_id: str) -> Json:
        calendar, body = self._calendar(calendar_id, "owner"), request.json()
        scope = body.get("scope", {})
        if body.get("role") not in ROLES or scope.get("type") not in ("default", "user", "group", "domain"):
            raise Refusal(400, "Invalid role or scope.")
        id = f"{scope['type']}:{scope.get('value', '')}"
        calendar.acl[id] = {"id": id, "role": body["role"], "scope": scope}
        return calendar.acl[id]

    def _entries(self, request: Request) -> Json:
        least = ROLES.index(request.param("minAccessRole", "none"))
        ids = [id for id, calendar in self._calendars.by_id.items() if ROLES.index(calendar.role) >= least]
        return {"kind": "calendar#calendarList", "items": [self._entry(id) for id in ids]}

    def _entry(self, id: str) -> Json:
        calendar = self._calendar(id, "none")
        entry = _about(calendar) | {"kind": "calendar#calendarListEntry", "accessRole": calendar.role}
        return entry | {"primary": True} if calendar.id == self._calendars.account else entry


def _about(calendar: Calendar) -> Json:
    about = {"kind": "calendar#calendar", "id": calendar.id, "summary": calendar.summary, "timeZone": calendar.zone.key}
    return about | {"description": calendar.description} if calendar.description else about


def _writable(request: Request) -> Json:
    return {key: value for key, value in request.json().items() if key not in READ_ONLY}


def _event(request: Request, calendar: Calendar, id: str) -> Event:
    event = calendar.find(id)
    if event is None:
        raise Refusal(404, "Not Found")
    if request.headers.get("if-match", "*") not in ("*", event.body["etag"]):
        raise Refusal(412, "Precondition Failed")
    return event


def _by_update(event: Event) -> Place:
    return event.updated, event.id


def _cursor(token: str) -> Place:
    moment, _, id = token.partition("|")
    try:
        return datetime.fromisoformat(moment), id
    except ValueError:
        raise Refusal(400, "Invalid page token value.") from None


def _query(request: Request) -> Query:
    query = Query(deleted=request.flag("showDeleted"), single=request.flag("singleEvents"))
    query.types, query.words = request.query.get("eventTypes", []), request.param("q").lower().split()
    if text := request.param("timeMin"):
        query.after = read_moment(text).replace(microsecond=0)
    if text := request.param("timeMax"):
        query.before = read_moment(text).replace(microsecond=0)
    if text := request.param("updatedMin"):
        query.updated = read_moment(text)
    if query.after >= query.before:
        raise Refusal(400, "The specified time range is empty.", "timeRangeEmpty")
    if request.param("orderBy") == "startTime" and not query.single:
        raise Refusal(400, "The requested ordering is not available for the particular query.", "badRequest")
    if request.param("syncToken"):
        raise Refusal(410, "Sync token is no longer valid, a full sync is required.", "fullSyncRequired")
    for scope in ("private", "shared"):
        for pair in request.query.get(f"{scope}ExtendedProperty", []):
            key, equals, value = pair.partition("=")
            if not equals:
                raise Refusal(400, "A property filter is written name=value.")
            query.properties.append((scope, key, value))
    if len(query.properties) > 1:
        raise Refusal(400, "Send one property filter: Google's guides disagree on what several mean.")
    return query
