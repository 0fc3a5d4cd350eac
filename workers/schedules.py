"""When beat fires. Celery's crontab goes silent for an hour when the clocks go back; these count in UTC."""

import math
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from celery.schedules import BaseSchedule, schedstate

from agent.core.clock import at


class Moments(BaseSchedule):  # type: ignore[misc]
    def after(self, moment: datetime) -> datetime:
        raise NotImplementedError

    def remaining_estimate(self, last_run_at: datetime) -> timedelta:
        now: datetime = self.now()
        return self.after(min(last_run_at, now)) - now  # the machine's clock may have been set back

    def is_due(self, last_run_at: datetime) -> schedstate:
        remaining = self.remaining_estimate(last_run_at).total_seconds()
        if remaining > 0:
            return schedstate(is_due=False, next=remaining)
        return schedstate(is_due=True, next=self.remaining_estimate(self.now()).total_seconds())


class Every(Moments):
    """On whole multiples of the period, so that a 09:00 task starts at 09:00:00."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds = seconds

    def after(self, moment: datetime) -> datetime:
        return datetime.fromtimestamp((math.floor(moment.timestamp() / self.seconds) + 1) * self.seconds, UTC)


class Daily(Moments):
    def __init__(self, when: time, zone: str) -> None:
        super().__init__()
        self.when = when
        self.zone = ZoneInfo(zone)

    def after(self, moment: datetime) -> datetime:
        day = moment.astimezone(self.zone).date()
        today = at(day, self.when, self.zone)
        return today if today > moment else at(day + timedelta(days=1), self.when, self.zone)
