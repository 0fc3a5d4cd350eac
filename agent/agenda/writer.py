"""The one module that writes events. It never touches a title or a description that is already there."""

import time
from collections.abc import Mapping
from datetime import datetime

from agent.agenda.markers import MARK, STAMP, Stamp, stamp_of
from agent.core.calendar import Calendar, Event
from agent.core.errors import Duplicate, InputError, Outage
from agent.core.run import Outcome, Run, stable_key
from agent.core.state import StateFile
from agent.text.strings import one_line

LONGEST_TITLE = 500
LONGEST_DESCRIPTION = 8000  # Google keeps about 8,192 characters

_COLOURS: dict[Outcome, str] = {"done": "10", "failed": "11", "missed": "6", "skipped": "8", "refused": "4"}


def check_wording(title: str, description: str) -> None:
    if not title.strip():
        raise InputError("The title is empty.")
    if len(title) > LONGEST_TITLE or len(description) > LONGEST_DESCRIPTION:
        raise InputError(
            f"A title holds {LONGEST_TITLE} characters at most, and a description {LONGEST_DESCRIPTION:,}."
        )


class EventWriter:
    def __init__(self, calendar: Calendar, state: StateFile, gap_seconds: float) -> None:
        self._calendar = calendar
        self._state = state
        self._gap = gap_seconds
        self._next_write = 0.0

    def create(
        self,
        event_id: str,
        title: str,
        description: str,
        span: tuple[datetime, datetime],
        properties: Mapping[str, str],
    ) -> Event:
        """The event with this id, made now or earlier. If the owner has deleted it, it stays deleted."""
        self._pace()
        try:
            event = self._calendar.insert(event_id, one_line(title, LONGEST_TITLE), description, *span, properties)
        except Duplicate:
            return self._calendar.get(event_id) or Event(event_id, deleted=True)
        if event.creator and not self._state.read().address:
            self._state.change(address=event.creator)  # so that its own events can run while Gmail is down
        return event

    def read_back(self, event_id: str) -> Event:
        event = self._calendar.get(event_id)
        if event is None:
            raise Outage("Google Calendar", "an event that was just written cannot be read back")
        return event

    def mark(self, event: Event, root: str) -> None:
        if event.properties.get(MARK) != root:
            self._pace()
            self._calendar.patch(event.id, properties={MARK: root})

    def stamp(self, event: Event, run: Run, outcome: Outcome) -> None:
        """Raises Stale if the owner is editing it, so that a location they have just typed survives."""
        earlier = stamp_of(event)
        ours = not event.location or (earlier is not None and earlier.line == stable_key(event.location))
        detail = run.error or run.result
        line = one_line(f"{outcome}: {detail}" if detail else outcome, 300)
        stamp = Stamp(
            root=run.root, run=run.id, outcome=outcome, edition=run.edition, line=stable_key(line) if ours else ""
        )
        if stamp == earlier and (event.location == line or not ours):
            return
        self._pace()
        self._calendar.patch(
            event.id,
            etag=event.etag,
            colour=_COLOURS[outcome],
            location=line if ours else None,
            properties={STAMP: stamp.model_dump_json()},
        )

    def move(self, event: Event, span: tuple[datetime, datetime]) -> None:
        self._pace()
        self._calendar.patch(event.id, etag=event.etag, span=span)

    def cancel(self, event_id: str) -> None:
        self._pace()
        self._calendar.delete(event_id)

    def _pace(self) -> None:
        """Google throttles quick writes to one calendar."""
        if (wait := self._next_write - time.monotonic()) > 0:
            time.sleep(wait)
        self._next_write = time.monotonic() + self._gap
