"""Today's and tomorrow's events. One thread asks the calendar, and no page waits for it long."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock, day_span
from agent.core.log import describe, log
from agent.core.settings import Settings

PATIENCE_SECONDS = 4.0
_LISTINGS_A_TICK = 4


@dataclass(frozen=True)
class Listing:
    events: tuple[Event, ...] = ()
    at: datetime | None = None
    current: bool = False


class CalendarCache:
    def __init__(self, calendar: Callable[[], Calendar], settings: Settings, clock: Clock) -> None:
        self._calendar = calendar  # a function, so that the vendor's library is loaded only when a page is opened
        self._settings = settings
        self._clock = clock
        self._lock = threading.Lock()
        self._listing = Listing()
        self._thread: threading.Thread | None = None
        self._asked: tuple[date, datetime] | None = None
        self._deadline = 0.0

    def read(self) -> Listing:
        """When the calendar fails or is slow, the last listing that it gave."""
        now = self._clock()
        with self._lock:
            if self._thread is None or not (self._thread.is_alive() or self._is_recent(now)):
                self._asked = self._settings.date_at(now), now
                self._deadline = time.monotonic() + PATIENCE_SECONDS
                self._thread = threading.Thread(target=self._ask, args=self._asked, daemon=True, name="listing")
                self._thread.start()
            thread, deadline = self._thread, self._deadline
        thread.join(max(0, deadline - time.monotonic()))
        return replace(self._listing, current=False) if thread.is_alive() else self._listing

    def _is_recent(self, now: datetime) -> bool:
        if self._asked is None or self._asked[0] != self._settings.date_at(now):
            return False
        return now - self._asked[1] < self._settings.tick / _LISTINGS_A_TICK

    def _ask(self, today: date, now: datetime) -> None:
        zone = self._settings.zone
        try:
            events = self._calendar().events(day_span(today, zone)[0], day_span(today + timedelta(days=1), zone)[1])
            self._listing = Listing(tuple(replace(event, description="") for event in events), now, current=True)
        except Exception as error:
            log.warning("the page could not list the calendar", error=describe(error))
            self._listing = replace(self._listing, current=False)
