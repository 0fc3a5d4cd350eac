"""One calendar's events, indexed so that a list costs what it returns and not what the calendar holds."""

import heapq
from base64 import urlsafe_b64encode
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import count

from agent.sandbox.event import Event, accept, merged, read_compact, read_zone, rfc3339
from agent.sandbox.wire import Clock, Json, Refusal

EARLIEST, LATEST = datetime(1900, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
SHORT = timedelta(hours=2)  # Longer events and series are few, and are looked at one by one.
HORIZON = timedelta(days=730)  # How far an endless series unfolds when no end is asked for.
Place = tuple[datetime, str]


@dataclass
class Query:
    after: datetime = EARLIEST
    before: datetime = LATEST
    updated: datetime | None = None
    deleted: bool = False
    single: bool = False
    types: list[str] = field(default_factory=list)
    properties: list[tuple[str, str, str]] = field(default_factory=list)  # scope, key, value
    words: list[str] = field(default_factory=list)

    def wants(self, event: Event) -> bool:
        """Everything but the time range."""
        body = event.body
        gap_in_series = not self.single and "recurringEventId" in body
        return (
            (not event.cancelled or self.deleted or gap_in_series or self.updated is not None)
            and (self.updated is None or event.updated >= self.updated)
            and (not self.types or body["eventType"] in self.types)
            and all(event.properties(scope).get(key) == value for scope, key, value in self.properties)
            and all(word in f"{body.get('summary', '')} {body.get('description', '')}".lower() for word in self.words)
        )


def place(event: Event) -> Place:
    return event.start, event.id


class Calendar:
    def __init__(self, id: str, summary: str, zone: str, role: str, clock: Clock) -> None:
        self.id, self.summary, self.zone, self.role = id, summary, read_zone(zone), role
        self.description = ""
        self.acl: dict[str, Json] = {}
        self.stored: dict[str, Event] = {}
        self._clock = clock
        self._versions = count(1)
        self._short: list[Place] = []
        self._long: set[str] = set()
        self._by_update: list[Place] = []
        self._by_property: dict[tuple[str, str, str], set[str]] = defaultdict(set)

    def find(self, id: str) -> Event | None:
        if id in self.stored:
            return self.stored[id]
        series, _, suffix = id.rpartition("_")
        return self._instance(self.stored[series], suffix) if series in self.stored else None

    def insert(self, body: Json, creator: str, organizer: str) -> Event:
        if body["id"] in self.stored:
            raise Refusal(409, "The requested identifier already exists.")
        defaults = {
            "kind": "calendar#event",
            "status": "confirmed",
            "htmlLink": f"https://www.google.com/calendar/event?eid={self.eid(body['id'])}",
            "created": rfc3339(self._clock(), UTC, "milliseconds"),
            "creator": self._person(creator),
            "organizer": self._person(organizer),
            "iCalUID": f"{body['id']}@google.com",
            "sequence": 0,
            "reminders": {"useDefault": True},
            "eventType": "default",
        }
        return self._save(merged(defaults, body))

    def patch(self, old: Event, patch: Json, bare: bool = False) -> Event:
        new = self._save(merged(old.body, patch), bare or (old.bare and "status" not in patch))
        if old.rule:
            for edited in self._edited_instances(old.id):
                if new.cancelled:
                    self.patch(edited, {"status": "cancelled"}, bare)
                elif not self._instance(new, edited.id.rpartition("_")[2]):
                    self._forget(edited.id)
        return new

    def purge(self, event: Event) -> None:
        for gone in [event, *(self._edited_instances(event.id) if event.rule else ())]:
            self._forget(gone.id)

    def eid(self, id: str) -> str:
        short = self.id.replace("@group.calendar.google.com", "@g").replace("@gmail.com", "@m")
        return urlsafe_b64encode(f"{id} {short}".encode()).decode().rstrip("=")

    def search(self, query: Query, cursor: Place = (EARLIEST, "")) -> Iterator[Event]:
        """Matching events by start, from the cursor on."""
        streams: list[Iterable[Event]] = []
        if query.properties:
            ids = self._by_property.get(query.properties[0], set())
        elif query.updated and query.before == LATEST:
            ids = {id for _, id in self._by_update[bisect_left(self._by_update, (query.updated, "")) :]}
        else:
            ids = self._long
            first = bisect_left(self._short, max(cursor, (query.after - SHORT, "")))
            last = bisect_left(self._short, (query.before, ""))
            streams.append(self.stored[self._short[index][1]] for index in range(first, last))
        others = [self.stored[id] for id in ids]
        streams.append(sorted((event for event in others if not event.rule), key=place))
        streams += [self._unfold(event, query) for event in others if event.rule and query.wants(event)]
        for event in heapq.merge(*streams, key=place):
            overlaps = event.rule or (event.end > query.after and event.start < query.before)
            if overlaps and place(event) >= cursor and query.wants(event):
                yield event

    def _unfold(self, series: Event, query: Query) -> Iterator[Event]:
        before = max(query.after, series.start, self._clock()) + HORIZON if query.before == LATEST else query.before
        for instance in series.instances(query.after, before, self.zone):
            if not query.single:
                yield series
                return
            if instance.id not in self.stored:
                yield instance

    def _instance(self, series: Event, suffix: str) -> Event | None:
        try:
            start = read_compact(suffix, self.zone)
        except ValueError:
            return None
        near = series.instances(start - timedelta(seconds=1), start + timedelta(seconds=1), self.zone)
        return next((instance for instance in near if instance.id == f"{series.id}_{suffix}"), None)

    def _edited_instances(self, series: str) -> list[Event]:
        return [event for event in self.stored.values() if event.body.get("recurringEventId") == series]

    def _person(self, email: str) -> Json:
        return {"email": email, "self": True} if email == self.id else {"email": email}

    def _save(self, body: Json, bare: bool = False) -> Event:
        body = body | {"etag": f'"{next(self._versions)}"'}
        event = replace(accept(body, self.zone, self._clock()), bare=bare)
        self._forget(event.id)
        self.stored[event.id] = event
        insort(self._by_update, (event.updated, event.id))
        if event.rule or event.end - event.start > SHORT:
            self._long.add(event.id)
        else:
            insort(self._short, place(event))
        for key in _property_keys(event):
            self._by_property[key].add(event.id)
        return event

    def _forget(self, id: str) -> None:
        if (event := self.stored.pop(id, None)) is None:
            return
        del self._by_update[bisect_left(self._by_update, (event.updated, id))]
        if id in self._long:
            self._long.remove(id)
        else:
            del self._short[bisect_left(self._short, place(event))]
        for key in _property_keys(event):
            self._by_property[key].remove(id)


def _property_keys(event: Event) -> list[tuple[str, str, str]]:
    return [(scope, key, value) for scope in ("private", "shared") for key, value in event.properties(scope).items()]
