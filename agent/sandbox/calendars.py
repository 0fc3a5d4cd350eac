"""The account's calendars, and what a person does to them in Google's own pages."""

import secrets
import threading
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from typing import Any

from agent.sandbox.calendar import Calendar, place
from agent.sandbox.event import Event
from agent.sandbox.wire import Clock, Json


class Calendars:
    def __init__(self, clock: Clock, owner: str, account: str, calendar_id: str) -> None:
        self.page_size: int | None = None  # Cuts pages short, whatever was asked for.
        self.empty_pages = False  # Puts an empty page, with a token, before each full one.
        self.notified: list[str] = []  # Each guest whom Google would have mailed about a change.
        self.lock = threading.RLock()
        self.by_id: dict[str, Calendar] = {}
        self.account = account
        self._clock, self._owner, self._default = clock, owner, calendar_id
        self.create(account, account)
        self.create(calendar_id, "Morrow").acl[f"user:{owner}"] = {
            "id": f"user:{owner}",
            "role": "writer",
            "scope": {"type": "user", "value": owner},
        }

    def create(self, calendar_id: str, summary: str = "", zone: str = "UTC", role: str = "owner") -> Calendar:
        """Make an empty calendar, in place of any that has this id. `role` is the account's access to it."""
        with self.lock:
            calendar = self.by_id[calendar_id] = Calendar(calendar_id, summary or calendar_id, zone, role, self._clock)
            return calendar

    def add(
        self,
        title: str,
        start: datetime,
        description: str = "",
        minutes: float = 5,
        creator: str | None = None,
        organizer: str | None = None,
        calendar_id: str | None = None,
        recurrence: str | list[str] | None = None,
        all_day: bool = False,
        **extra: Any,
    ) -> Json:
        """An unknown `calendar_id` becomes a calendar that someone shares with the account, to read only."""
        with self.lock:
            calendar_id = calendar_id or self._default
            calendar = self.by_id.get(calendar_id) or self.create(calendar_id, role="reader")
            zone = getattr(start.tzinfo, "key", calendar.zone.key)
            body = {"id": secrets.token_hex(13), "summary": title, "description": description}
            body = body | _span(start, timedelta(minutes=minutes), all_day, zone) | _repeats(recurrence) | extra
            return deepcopy(calendar.insert(body, creator or self._owner, organizer or calendar_id).shown)

    def get(self, id: str) -> Json:
        with self.lock:
            return deepcopy(self._find(id)[1].shown)

    def events(self, calendar_id: str | None = None, deleted: bool = False) -> list[Json]:
        """What is stored, by start: a series once, and its edited instances. `deleted` adds the tombstones."""
        with self.lock:
            stored = sorted(self.by_id[calendar_id or self._default].stored.values(), key=place)
        return [deepcopy(event.shown) for event in stored if deleted or not event.cancelled]

    def edit(
        self,
        id: str,
        title: str | None = None,
        description: str | None = None,
        start: datetime | None = None,
        recurrence: str | list[str] | None = None,
        **extra: Any,
    ) -> Json:
        """A new start keeps the length, as dragging does."""
        with self.lock:
            calendar, event = self._find(id)
            patch = {key: text for key, text in (("summary", title), ("description", description)) if text is not None}
            if start:
                was = event.body["start"]
                patch |= _span(start, event.end - event.start, "date" in was, was.get("timeZone", calendar.zone.key))
            return deepcopy(calendar.patch(event, patch | _repeats(recurrence) | extra).shown)

    def delete(self, id: str, bare: bool = False) -> None:
        with self.lock:
            calendar, event = self._find(id)
            calendar.patch(event, {"status": "cancelled"}, bare)

    def purge(self, id: str) -> None:
        """Leave no trace, as when Google drops a tombstone."""
        with self.lock:
            calendar, event = self._find(id)
            calendar.purge(event)

    def _find(self, id: str) -> tuple[Calendar, Event]:
        for calendar in self.by_id.values():
            if event := calendar.find(id):
                return calendar, event
        raise KeyError(id)


def _span(start: datetime, length: timedelta, all_day: bool, zone: str) -> Json:
    if all_day:
        end = start.date() + timedelta(days=max(1, round(length / timedelta(days=1))))
        return {"start": {"date": str(start.date())}, "end": {"date": str(end)}}
    edges = {"start": start, "end": start.astimezone(UTC) + length}
    return {key: {"dateTime": moment.isoformat(), "timeZone": zone} for key, moment in edges.items()}


def _repeats(recurrence: str | list[str] | None) -> Json:
    if recurrence is None:
        return {}
    lines = [recurrence] if isinstance(recurrence, str) else recurrence
    return {"recurrence": [line if ":" in line else f"RRULE:{line}" for line in lines] or None}
