"""What the owner has changed by asking. It lies over the settings file, and needs no restart."""

from datetime import date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from agent.core.clock import at

MOST_TRIPS = 20
Name = Literal["language", "quiet_hours", "daily_usd", "monthly_usd"]


class Trip(BaseModel, frozen=True):
    timezone: str
    first: date
    last: date

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def start(self) -> datetime:
        return at(self.first, time(), self.zone)

    @property
    def end(self) -> datetime:
        return at(self.last + timedelta(days=1), time(), self.zone)


class Change(BaseModel, frozen=True):
    value: str
    replaces: str  # what the settings said at the time. Once the owner edits that, the edit wins.


class Asked(BaseModel, frozen=True):
    trips: tuple[Trip, ...] = ()  # where two overlap, the later one holds
    changes: dict[Name, Change] = {}

    def value(self, name: Name, written: object) -> str | None:
        change = self.changes.get(name)
        return change.value if change and change.replaces == str(written) else None

    def trip_at(self, moment: datetime) -> Trip | None:
        return next((trip for trip in reversed(self.trips) if trip.start <= moment < trip.end), None)

    def trip_on(self, day: date, now: datetime) -> Trip | None:
        """Flying west, the owner can be home before the trip's last date is over there."""
        return next((trip for trip in reversed(self.trips) if trip.first <= day <= trip.last and now < trip.end), None)

    def with_trip(self, trip: Trip, now: datetime) -> "Asked":
        """A trip that begins inside the new one is replaced by it: "until Thursday after all"."""
        kept = [
            each
            for each in self.trips
            if each.end > now and not trip.first <= each.first <= trip.last
            if not (each.timezone == trip.timezone and each.first <= trip.first <= each.last)
        ]
        return self.model_copy(update={"trips": (*kept, trip)[-MOST_TRIPS:]})

    def without_trips(self) -> "Asked":
        return self.model_copy(update={"trips": ()})

    def with_change(self, name: Name, value: str, written: object) -> "Asked":
        return self.model_copy(update={"changes": {**self.changes, name: Change(value=value, replaces=str(written))}})
