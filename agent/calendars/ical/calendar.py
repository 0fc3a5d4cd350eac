"""Morrow's calendar, over any collection of iCalendar files."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from agent.calendars.ical.collection import Collection, Item, NotWritten
from agent.calendars.ical.document import FOREVER, Document, Unreadable, overlaps
from agent.calendars.ical.editing import Editor, new_file
from agent.calendars.ical.ids import instance_id, split_id
from agent.calendars.ical.mirror import Copy, Mirror
from agent.calendars.ical.properties import SIGNATURE, SignedProperties
from agent.core.calendar import Event, Repeat, Span
from agent.core.clock import Clock
from agent.core.errors import Duplicate, Outage, Rejected, SignedOut, Stale
from agent.core.run import Outcome

_COLOURS: dict[Outcome | None, str] = {
    "done": "green",
    "failed": "red",
    "missed": "orange",
    "skipped": "gray",
    "refused": "salmon",
}
_TRIES = 3  # of an edit that another writer overtakes
_parsed = lru_cache(maxsize=256)(Document)  # every tick reads the same series again


class IcalCalendar:
    def __init__(
        self,
        collection: Collection,
        mirror: Mirror,
        properties: SignedProperties,
        on_unreadable: Callable[[Item], None],
        zone: ZoneInfo,
        clock: Clock,
    ) -> None:
        self._collection = collection
        self._mirror = mirror
        self._properties = properties
        self._on_unreadable = on_unreadable
        self._zone = zone
        self._clock = clock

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
        start, end = start or FOREVER[0], end or FOREVER[1]
        if start >= end:
            return []
        copies = [copy for copy in self._mirror.overlapping(start, end, having) if deleted or not copy.deleted]
        listed = [(copy, event) for copy in copies for event in self._listed(copy, start, end, instances=instances)]
        if any(SIGNATURE in event.properties for _, event in listed):
            with suppress(Outage):  # after a wipe, the worker that takes one of these may need the key
                self._properties.signer.share_keys()
        found = {event.id: self._completed(event, copy) for copy, event in listed}
        events = [event for event in found.values() if deleted or not event.deleted]
        wanted = [event for event in events if not having or event.properties.get(having[0]) == having[1]]
        return sorted(wanted, key=lambda event: (event.start, event.id))

    def get(self, event_id: str) -> Event | None:
        return self._read(self._mirror.find(split_id(event_id)[0]), event_id)

    def instance(self, series_id: str, original_start: datetime) -> Event | None:
        return self.get(instance_id(series_id, original_start))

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
        if self._mirror.knows(event_id):
            raise Duplicate("the event exists, or did until it was deleted")
        name, texts = f"{event_id}.ics", {"SUMMARY": title, "DESCRIPTION": description}
        signed = self._properties.signed(event_id, properties)
        text = new_file(event_id, texts, (start, end), signed, repeat, self._clock())
        create_once(self._collection, self._mirror, name, text)
        return self._read(self._mirror.refresh(name), event_id) or Event(event_id, deleted=True)

    def adopt(self, item: Item) -> None:
        """Take over another collection's file as it is. Its ids, stamps and signed grants stay valid."""
        event_id = Document(item.text, self._zone).id
        if self._mirror.find(event_id) is None:
            with suppress(Duplicate):
                create_once(self._collection, self._mirror, item.name, item.text)
            self._mirror.refresh(item.name)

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
        given = {"SUMMARY": title, "DESCRIPTION": description, "LOCATION": location, "COLOR": _COLOURS.get(outcome)}
        texts = {name: text for name, text in given.items() if text is not None}
        original_start = split_id(event_id)[1]

        def edit() -> Event:
            copy = self._mirror.find(split_id(event_id)[0])
            event = self._read(copy, event_id)
            if copy is None or event is None or event.deleted or etag not in ("", copy.etag):
                raise Stale("the event has changed") if etag else Rejected("the event is no longer on the calendar")
            editor = self._editor(copy)
            self._collection.put(copy.name, editor.change(original_start, texts, span, properties or {}), copy.etag)
            return self._read(self._mirror.refresh(copy.name), event_id) or event

        return _retrying(1 if etag else _TRIES)(edit)

    def delete(self, event_id: str) -> None:
        series_id, original_start = split_id(event_id)

        def remove() -> None:
            copy = self._mirror.find(series_id)
            event = self._read(copy, event_id)
            if copy is None or event is None or event.deleted:
                return
            if original_start and (rest := self._editor(copy).without_instance(original_start)):
                self._collection.put(copy.name, rest, copy.etag)
            else:
                self._collection.delete(copy.name)

        _retrying(_TRIES)(remove)

    def _editor(self, copy: Copy) -> Editor:
        editor = Editor(copy.text, self._zone, self._clock())
        if editor.has_attendees:
            raise Rejected("the event has attendees, and the server would mail them about any change")
        return editor

    def _listed(self, copy: Copy, start: datetime, end: datetime, *, instances: bool) -> list[Event]:
        try:
            document = _parsed(copy.text, self._zone)
            if instances:
                return document.between(start, end)
            event = document.whole()
            return [event] if event.recurs or overlaps(event, start, end) else []
        except Unreadable:
            if not copy.deleted:
                with suppress(Outage):  # Redis is down, and the next listing tries again
                    self._on_unreadable(copy)
            return []

    def _read(self, copy: Copy | None, event_id: str) -> Event | None:
        if copy is None:
            return None
        original_start = split_id(event_id)[1]
        try:
            document = _parsed(copy.text, self._zone)
            if original_start is None:
                return self._completed(document.whole(), copy)
            event = document.instance(original_start) if document.recurs else None
        except Unreadable:  # the next listing names it
            return None
        return self._completed(event, copy) if event else Event(event_id, deleted=True)

    def _completed(self, event: Event, copy: Copy) -> Event:
        properties = self._properties.verified(event.series_id or event.id, event.properties)
        return replace(event, etag=copy.etag, deleted=event.deleted or copy.deleted, properties=properties)


def create_once(collection: Collection, mirror: Mirror, name: str, text: str) -> None:
    """A collection would take the same file again after the owner has deleted it, so each try is recorded first."""
    if not mirror.begin_create(name):
        if mirror.refresh(name):
            raise Duplicate("the event exists")
        raise Rejected(
            "an earlier try to write this event was cut off. It may have arrived and been deleted since, "
            "so it is not written again"
        )
    try:
        collection.put(name, text, None)
    except Stale:
        mirror.refresh(name)
        raise Duplicate("the event exists") from None
    except (NotWritten, SignedOut, Rejected):
        mirror.cancel_create(name)
        raise
    except Outage:
        if mirror.refresh(name) is None:  # look now, before the owner has had time to delete it
            raise


def _retrying(tries: int) -> Retrying:
    return Retrying(retry=retry_if_exception_type(Stale), stop=stop_after_attempt(tries), reraise=True)
