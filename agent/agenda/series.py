"""Recurring tasks that Morrow sets. Each is one event with a rule, and the calendar is its only record."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from agent.agenda.markers import KIND, Provenance, provenance_properties
from agent.agenda.task import check_task
from agent.agenda.timers import LENGTH
from agent.agenda.writer import EventWriter
from agent.core.calendar import Calendar, Event, Repeat
from agent.core.channel import Thread
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.settings import Settings
from agent.text.catalog import reason

MOST_SERIES = 100
_MONTH = timedelta(days=31)


class Series(BaseModel, frozen=True):
    provenance: Provenance
    title: str
    description: str
    start: datetime  # of the first instance
    rule: str
    zone: str  # whose wall clock it keeps
    thread: Thread | None = None

    @property
    def first(self) -> str:
        return f"{self.start.astimezone(ZoneInfo(self.zone)):%Y-%m-%d %H:%M} ({self.zone})"


class RecurringTasks:
    def __init__(self, calendar: Calendar, writer: EventWriter, settings: Settings, clock: Clock) -> None:
        self._calendar = calendar
        self._writer = writer
        self._settings = settings
        self._clock = clock

    def check(self, series: Series) -> None:
        """Raises InputError for a series that may not be made."""
        check_task(series.provenance.grant, series.title, series.description, self._settings)
        now, zone = self._clock(), ZoneInfo(series.zone)
        listed = self._calendar.events(now, having=(KIND, "repeat"), instances=False)
        others = [each for each in listed if each.id != series.provenance.event and not each.series_id]
        if len(others) >= MOST_SERIES and self._count_running(now) >= MOST_SERIES:
            raise InputError(reason("repeat.too_many", limit=MOST_SERIES))
        if twin := next((each for each in others if self._is_twin(each, series)), None):
            raise InputError(reason("repeat.exists", id=twin.id))
        if series.start <= now and len(others) == len(listed):
            then, today = (f"{each.astimezone(zone):%Y-%m-%d %H:%M:%S}" for each in (series.start, now))
            raise InputError(reason("agenda.in_the_past", start=then, now=today))

    def create(self, series: Series) -> None:
        """Safe to repeat. Raises InputError if the owner has deleted it meanwhile."""
        event_id, repeat = series.provenance.event, Repeat(series.rule, ZoneInfo(series.zone))
        event = self._calendar.get(event_id)
        if event is None:
            properties = provenance_properties(series.provenance, series.thread)
            span = series.start, series.start + LENGTH
            event = self._writer.create(event_id, series.title, series.description, span, properties, repeat)
        if event.deleted:
            raise InputError(reason("repeat.deleted"))

    def create_approved(self, stored: Mapping[str, object]) -> None:
        self.create(Series.model_validate(stored))

    def _count_running(self, now: datetime) -> int:
        """A series that has run its course stays on the calendar, and must not use up the limit."""
        return len({each.series_id for each in self._calendar.events(now, now + _MONTH, having=(KIND, "repeat"))})

    def _is_twin(self, event: Event, series: Series) -> bool:
        if (event.title, event.description) != (series.title, series.description):
            return False
        instance = self._calendar.instance(event.id, series.start)
        return instance is not None and not instance.deleted
