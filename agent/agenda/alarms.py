"""Set an alarm for each task that starts soon, so that it starts on its second and not at the next tick."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from agent.agenda.task import read_task
from agent.core.calendar import Event
from agent.core.errors import InputError
from agent.core.log import log_and_continue
from agent.core.settings import Settings
from agent.core.wakeups import CLONE_HEAD_START
from agent.store.alarms import Alarm, Alarms

_JUST_NOW = timedelta(seconds=3)


class TaskAlarms:
    def __init__(self, alarms: Alarms, settings: Settings) -> None:
        self._alarms = alarms
        self._settings = settings
        # Two ticks, so that one listing may fail. Later tasks get their alarm from a later listing.
        self.horizon = 2 * settings.tick + CLONE_HEAD_START

    def set_for(self, events: Iterable[Event], after: datetime) -> None:
        with log_and_continue("setting alarms"):
            self._alarms.set(self._alarms_of(events, after))

    def set_for_written(self, event: Event, now: datetime) -> None:
        """One that Morrow has just made or moved. It may have been made to start now."""
        self.set_for([event], now - _JUST_NOW)

    def _alarms_of(self, events: Iterable[Event], after: datetime) -> Iterator[Alarm]:
        for event in events:
            if event.start and not (event.all_day or event.deleted) and after < event.start <= after + self.horizon:
                with suppress(InputError):  # the tick refuses it
                    directives = read_task(event, self._settings).directives
                    yield Alarm(event.start, needs_clone=not (directives.run or directives.say))
