"""The two daily tasks that `morrow connect account` offers."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta

from agent.agenda.markers import owner_properties
from agent.agenda.timers import LENGTH
from agent.agenda.writer import EventWriter
from agent.core.calendar import Calendar, Repeat
from agent.core.clock import at
from agent.core.run import stable_key
from agent.core.settings import Settings


@dataclass(frozen=True)
class DailyTask:
    skill: str
    title: str  # its code in the catalogue
    time: time
    directives: str

    @property
    def description(self) -> str:
        return f"skill: {self.skill}\n{self.directives}"


TRIAGE = DailyTask(
    "inbox-triage", "accounts.triage_title", time(7), "if new mail: any\ntools: inbox, calendar, memory\nlate: 12h"
)
BRIEFING = DailyTask("morning-briefing", "accounts.briefing_title", time(7, 30), "late: 3h")


def is_on_calendar(task: DailyTask, calendar: Calendar, now: datetime) -> bool:
    """As a repeating task. One that the planner made for tomorrow does not count."""
    events = calendar.events(now, now + timedelta(days=8))
    return any(event.series_id and task.skill in event.description for event in events)


def add_daily(task: DailyTask, writer: EventWriter, settings: Settings, now: datetime) -> None:
    today = settings.date_at(now)
    starts = (at(today + timedelta(days=days), task.time, settings.zone) for days in (0, 1))
    start, event_id = next(each for each in starts if each > now), stable_key("daily", task.skill, now)
    title, repeat = settings.translate(task.title), Repeat("FREQ=DAILY", settings.zone)
    writer.create(event_id, title, task.description, (start, start + LENGTH), owner_properties(event_id), repeat)
