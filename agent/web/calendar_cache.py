"""The calendar as the pages see it. It is asked in the background and seldom, and no page waits for it long."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

from agent.agenda.markers import KIND
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock, day_span
from agent.core.log import describe, log
from agent.core.settings import Settings

WAIT_SECONDS = 4.0
_LISTINGS_A_TICK = 4
_MOST_QUERIES = 12

Query = Callable[[Calendar], Iterable[Event]]


@dataclass(frozen=True)
class Listing:
    """When the calendar fails or is slow, the last events that it gave, and `current` is false."""

    events: tuple[Event, ...] = ()
    at: datetime | None = None
    current: bool = False


@dataclass
class _Slot:
    listing: Listing = field(default_factory=Listing)
    asked: datetime | None = None
    thread: threading.Thread | None = None
    deadline: float = 0

    def is_waiting(self) -> bool:
        return self.thread is not None and self.thread.is_alive()


class CalendarCache:
    def __init__(self, calendar: Callable[[], Calendar], settings: Settings, clock: Clock) -> None:
        self._calendar = calendar  # a function, so that the vendor's library is loaded only when a page is opened
        self._settings = settings
        self._clock = clock
        self._lock = threading.Lock()
        self._slots: dict[Hashable, _Slot] = {}  # the most recently used last

    def days(self, first: date, count: int = 1) -> Listing:
        zone = self._settings.zone
        start, end = day_span(first, zone)[0], day_span(first + timedelta(days=count - 1), zone)[1]
        return self._read((first, count), lambda calendar: calendar.events(start, end))

    def timers(self) -> Listing:
        return self._read(
            "timers", lambda calendar: calendar.events(self._clock(), having=(KIND, "timer"), instances=False)
        )

    def by_id(self, event_ids: Iterable[str]) -> Listing:
        wanted = frozenset(filter(None, event_ids))
        if not wanted:
            return Listing(current=True)
        return self._read(wanted, lambda calendar: filter(None, map(calendar.get, wanted)))

    def expire(self) -> None:
        """After a change, so that the next page shows it."""
        with self._lock:
            self._slots = {key: _Slot(slot.listing) for key, slot in self._slots.items()}

    def _read(self, key: Hashable, query: Query) -> Listing:
        now = self._clock()
        with self._lock:
            slot = self._slots[key] = self._slots.pop(key, _Slot())
            if len(self._slots) > _MOST_QUERIES:
                del self._slots[next(iter(self._slots))]
            is_recent = slot.asked and abs(now - slot.asked) < self._settings.tick / _LISTINGS_A_TICK
            if not (is_recent or slot.is_waiting()):
                if any(each.is_waiting() and each.deadline < time.monotonic() for each in self._slots.values()):
                    return replace(slot.listing, current=False)  # it hangs, so asking more would only pile up threads
                slot.asked, slot.deadline = now, time.monotonic() + WAIT_SECONDS
                slot.thread = threading.Thread(target=self._ask, args=(slot, query), daemon=True, name="listing")
                slot.thread.start()
        if slot.thread:
            slot.thread.join(max(0, slot.deadline - time.monotonic()))
        return replace(slot.listing, current=False) if slot.is_waiting() else slot.listing

    def _ask(self, slot: _Slot, query: Query) -> None:
        try:
            slot.listing = Listing(tuple(query(self._calendar())), slot.asked, current=True)
        except Exception as error:  # the page says that its events are old
            log.warning("the page could not list the calendar", error=describe(error))
            slot.listing = replace(slot.listing, current=False)
