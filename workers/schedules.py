"""When beat fires. Celery's crontab goes silent for an hour when the clocks go back; these count in UTC."""

import math
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from celery import beat
from celery.schedules import BaseSchedule, schedstate

from agent.core.clock import at


class NextMoment(BaseSchedule):  # type: ignore[misc]
    def after(self, moment: datetime) -> datetime:
        raise NotImplementedError

    def remaining_estimate(self, last_run_at: datetime) -> timedelta:
        now: datetime = self.now()
        return self.after(last_run_at) - now

    def is_due(self, last_run_at: datetime) -> schedstate:
        remaining = self.remaining_estimate(last_run_at).total_seconds()
        if remaining > 0:
            return schedstate(is_due=False, next=remaining)
        return schedstate(is_due=True, next=self.remaining_estimate(self.now()).total_seconds())


class Every(NextMoment):
    """On whole multiples of the period, so that a 09:00 task starts at 09:00:00."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds = seconds

    def after(self, moment: datetime) -> datetime:
        return datetime.fromtimestamp((math.floor(moment.timestamp() / self.seconds) + 1) * self.seconds, UTC)


class Daily(NextMoment):
    def __init__(self, when: time, zone: str) -> None:
        super().__init__()
        self.when = when
        self.zone = ZoneInfo(zone)

    def after(self, moment: datetime) -> datetime:
        day = moment.astimezone(self.zone).date()
        today = at(day, self.when, self.zone)
        return today if today > moment else at(day + timedelta(days=1), self.when, self.zone)


class Scheduler(beat.Scheduler):  # type: ignore[misc]
    """Keeps no file, which could only be stale or damaged, and no timetable, which a clock set back would stall."""

    def tick(self) -> float:
        """Send what is due, and say how long to sleep."""
        waits = []
        for entry in list(self.schedule.values()):
            entry.last_run_at = min(entry.last_run_at, entry.default_now())
            is_due, wait = entry.is_due()
            if is_due:
                self.apply_entry(self.reserve(entry))
            waits.append(0 if is_due else wait)
        return float(min(waits))
