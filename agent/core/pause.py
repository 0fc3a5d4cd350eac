"""The pause. It is kept in the home, so it can be set while Redis is down and outlives a wipe."""

from datetime import datetime

from agent.core.clock import Clock
from agent.core.state import StateFile


class Pause:
    def __init__(self, state: StateFile, clock: Clock) -> None:
        self._state = state
        self._clock = clock

    def is_on(self) -> bool:
        return self._state.read().is_paused(self._clock())

    def start(self, until: datetime | None = None) -> None:
        with self._state.edit() as state:
            state.paused, state.paused_until = True, until

    def end(self) -> None:
        with self._state.edit() as state:
            state.paused, state.paused_until = False, None
