"""How far back the calendar is searched for tasks that have come due."""

from datetime import datetime, timedelta

from agent.core.calendar import Span
from agent.core.clock import Clock
from agent.core.run import RETENTION
from agent.core.state import StateFile
from agent.store.flags import Flags

LONGEST_LOOK_BACK = timedelta(days=7)
_BOOKMARK_LASTS = timedelta(days=3650)  # it must outlast any outage
_SEEN_UNTIL = "calendar:seen-until"


class LookBack:
    def __init__(self, flags: Flags, state: StateFile, late: timedelta, clock: Clock) -> None:
        self._flags = flags
        self._state = state
        self._late = late
        self._clock = clock

    def earliest(self) -> datetime:
        """Nothing that starts before this runs."""
        now = self._clock()
        return max(now - LONGEST_LOOK_BACK, self._state.installed(now) - self._late)

    def start(self, now: datetime) -> datetime:
        """Where this tick's listing begins. An event may have been made, or dragged, into the recent past."""
        floor = self.earliest()
        seen_until = self._flags.value_as_time(_SEEN_UNTIL) or floor
        return min(now, max(floor, min(seen_until, now - self._late)))

    def passed_over(self) -> Span | None:
        """The time that no tick has listed and that is now too long ago to run, as after a long outage."""
        now = self._clock()
        # With no bookmark, stamps tell what was done, but a series keeps them no longer than this.
        seen_until = self._flags.value_as_time(_SEEN_UNTIL) or now - RETENTION + timedelta(days=1)
        start, end = max(seen_until, self._state.installed(now)), self.earliest()
        return (start, end) if start < end else None

    def advance(self, now: datetime) -> None:
        """Record that every task due by now has a run."""
        self._flags.set(_SEEN_UNTIL, now.isoformat(), _BOOKMARK_LASTS)
