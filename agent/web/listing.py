"""Today's and tomorrow's events. One thread asks Google, and no page waits for it long."""

import threading
import time
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from agent.core.calendar import Event
from agent.core.clock import day_span
from agent.core.log import describe, log
from agent.wiring import Services

PATIENCE_SECONDS = 4.0
_LISTINGS_A_TICK = 4


@dataclass(frozen=True)
class Seen:
    events: tuple[Event, ...] = ()
    at: datetime | None = None
    current: bool = False


class Listing:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._lock = threading.Lock()
        self._seen = Seen()
        self._asking: threading.Thread | None = None
        self._asked: tuple[date, datetime] | None = None
        self._deadline = 0.0

    def read(self) -> Seen:
        """When Google fails or is slow, the last listing that it gave."""
        services = self._services
        with self._lock:
            if self._asking is None or not (self._asking.is_alive() or self._is_recent()):
                self._asked = services.today(), services.clock()
                self._deadline = time.monotonic() + PATIENCE_SECONDS
                self._asking = threading.Thread(target=self._ask, args=self._asked, daemon=True, name="listing")
                self._asking.start()
            asking, deadline = self._asking, self._deadline
        asking.join(max(0, deadline - time.monotonic()))
        return replace(self._seen, current=False) if asking.is_alive() else self._seen

    def _is_recent(self) -> bool:
        services = self._services
        if self._asked is None or self._asked[0] != services.today():
            return False
        return services.clock() - self._asked[1] < services.settings.tick / _LISTINGS_A_TICK

    def _ask(self, today: date, now: datetime) -> None:
        zone = self._services.settings.zone
        try:
            span = day_span(today, zone)[0], day_span(today + timedelta(days=1), zone)[1]
            events = self._services.calendar.events(*span)
            self._seen = Seen(tuple(replace(event, description="") for event in events), now, current=True)
        except Exception as error:
            log.warning("the page could not list the calendar", error=describe(error))
            self._seen = replace(self._seen, current=False)
