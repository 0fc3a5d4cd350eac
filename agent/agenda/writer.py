"""The one module that writes events. Only an edit by the owner changes a title or a description."""

import time
from collections.abc import Callable, Mapping

from agent.agenda.markers import MARK, STAMP, WAITING, Stamp, stamp_of
from agent.core.calendar import Calendar, Event, Repeat, Span
from agent.core.errors import Duplicate, InputError, Outage
from agent.core.run import Outcome, Run, stable_key
from agent.text.catalog import Reason, reason
from agent.text.strings import one_line

LONGEST_TITLE = 500
LONGEST_DESCRIPTION = 8000  # some calendars keep little more


def check_wording(title: str, description: str) -> None:
    if not title.strip():
        raise InputError(reason("agenda.empty_title"))
    if len(title) > LONGEST_TITLE or len(description) > LONGEST_DESCRIPTION:
        raise InputError(reason("agenda.too_long", title=LONGEST_TITLE, description=LONGEST_DESCRIPTION))


def _location_is_morrows(event: Event) -> bool:
    stamp = stamp_of(event)
    return not event.location or stable_key(event.location) in (stamp and stamp.line, event.properties.get(WAITING))


class EventWriter:
    def __init__(
        self,
        calendar: Calendar,
        gap_seconds: float,
        translate: Callable[[Reason], str],
        on_scheduled: Callable[[Event], None],
    ) -> None:
        self._calendar = calendar
        self._gap = gap_seconds
        self._translate = translate
        self._on_scheduled = on_scheduled
        self._next_write = 0.0

    def create(
        self,
        event_id: str,
        title: str,
        description: str,
        span: Span,
        properties: Mapping[str, str],
        repeat: Repeat | None = None,
    ) -> Event:
        """The event with this id, made now or earlier. If the owner has deleted it, it stays deleted."""
        self._pace()
        try:
            title = one_line(title, LONGEST_TITLE)
            event = self._calendar.insert(event_id, title, description, *span, properties, repeat=repeat)
        except Duplicate:
            event = self._calendar.get(event_id) or Event(event_id, deleted=True)
        self._on_scheduled(event)
        return event

    def read_back(self, event_id: str) -> Event:
        event = self._calendar.get(event_id)
        if event is None:
            raise Outage("The calendar", "an event that was just written cannot be read back")
        return event

    def mark(self, event: Event, root: str) -> None:
        """Record on the event that its run has begun to act, so that it is not run again if Redis is wiped."""
        if event.properties.get(MARK) != root:
            self._pace()
            self._calendar.patch(event.id, properties={MARK: root})

    def stamp(self, event: Event, run: Run, outcome: Outcome) -> None:
        """Record the outcome on the event. Raises Stale after an edit, so that a location just typed survives."""
        earlier, may_replace = stamp_of(event), _location_is_morrows(event)
        detail = self._translate(run.error_reason) if run.error_reason else run.result
        line = one_line(f"{outcome}: {detail}" if detail else outcome, 300)
        stamp = Stamp(
            root=run.root,
            run=run.id,
            outcome=outcome,
            edition=run.edition,
            line=stable_key(line) if may_replace else "",
        )
        if stamp == earlier and (event.location == line or not may_replace):
            return
        self._pace()
        self._calendar.patch(
            event.id,
            etag=event.etag,
            outcome=outcome,
            location=line if may_replace else None,
            properties={STAMP: stamp.model_dump_json()},
        )

    def show_waiting(self, event: Event, words: str) -> None:
        """Say in the location what the event's run waits for, or with "" that it no longer does. Raises Stale."""
        line = one_line(words, 300)
        is_shown = event.properties.get(WAITING) == stable_key(event.location)
        if line != event.location and (_location_is_morrows(event) if line else is_shown):
            self._pace()
            self._calendar.patch(event.id, etag=event.etag, location=line, properties={WAITING: stable_key(line)})

    def move(self, event: Event, span: Span) -> None:
        self._pace()
        self._on_scheduled(self._calendar.patch(event.id, etag=event.etag, span=span))

    def edit(self, event: Event, etag: str, title: str, description: str, span: Span) -> Event:
        """Raises Stale if the event has changed since it had `etag`."""
        self._pace()
        moved = span if span != (event.start, event.end) else None
        reworded = description if description != event.description else None
        edited = self._calendar.patch(event.id, etag=etag or event.etag, title=title, description=reworded, span=moved)
        self._on_scheduled(edited)
        return edited

    def cancel(self, event_id: str) -> None:
        self._pace()
        self._calendar.delete(event_id)

    def _pace(self) -> None:
        """Some servers throttle quick writes to one calendar."""
        if (wait := self._next_write - time.monotonic()) > 0:
            time.sleep(wait)
        self._next_write = time.monotonic() + self._gap
