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
        self._state.change(paused=True, paused_until=until)

    def end(self) -> None:
        self._state.change(paused=False, paused_until=None)
