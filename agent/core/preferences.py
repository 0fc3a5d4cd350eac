"""A change of settings that the owner has asked for: checked, put into words, and applied."""

from collections.abc import Mapping
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ValidationError

from agent.core.clock import Clock, parse_day
from agent.core.errors import InputError
from agent.core.settings import Settings
from agent.core.settings.asked import Asked, Name, Trip
from agent.core.settings.models import Budget
from agent.core.settings.owner import Owner, zone_named
from agent.core.state import StateFile

LONGEST_TRIP = timedelta(days=366)
_OF_THE_OWNER = ("language", "quiet_hours")
_WORDS: dict[Name, str] = {
    "language": "settings.language",
    "quiet_hours": "settings.quiet_hours",
    "daily_usd": "settings.daily_usd",
    "monthly_usd": "settings.monthly_usd",
}


class SettingsChange(BaseModel, frozen=True):
    values: dict[Name, str] = {}
    trip: Trip | None = None
    ends_trips: bool = False

    def words(self, settings: Settings) -> str:
        translate = settings.translate
        lines = [
            translate(_WORDS[name], value=value or translate("settings.none")) for name, value in self.values.items()
        ]
        if trip := self.trip:
            lines.append(translate("settings.trip", zone=trip.timezone, first=trip.first, last=trip.last))
        if self.ends_trips:
            lines.append(translate("settings.home", zone=settings.owner.timezone))
        return "\n".join(lines)


class Preferences:
    def __init__(self, state: StateFile, settings: Settings, clock: Clock) -> None:
        self._state = state
        self._settings = settings
        self._clock = clock

    def read_setting(self, name: Name, value: str) -> SettingsChange:
        """Checked as the settings file would be."""
        try:
            if name in _OF_THE_OWNER:
                clean = getattr(Owner.model_validate({name: value}), name)
            else:
                clean = getattr(Budget.model_validate({name: value.strip(" $＄")}), name)
        except ValidationError as error:
            raise InputError(f"{name}: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
        return SettingsChange(values={name: str(clean)})

    def read_trip(self, timezone: str, first_day: str, last_day: str) -> SettingsChange:
        if timezone.strip().lower() == "home":
            return SettingsChange(ends_trips=True)
        try:
            zone = ZoneInfo(zone_named(timezone.strip()))
        except ValueError:
            raise InputError(f"{timezone[:60]!r} is not a time zone such as Europe/Berlin, or home.") from None
        today = self._clock().astimezone(zone).date()
        first, last = max(_day(first_day), today) if first_day else today, _day(last_day)
        if not first <= last <= today + LONGEST_TRIP:
            raise InputError("A trip's last day is today or later, not before its first, and within a year.")
        return SettingsChange(trip=Trip(timezone=zone.key, first=first, last=last))

    def apply(self, change: SettingsChange) -> None:
        """Safe to repeat."""
        with self._state.edit() as state:
            state.asked = self._changed(state.asked, change)

    def apply_approved(self, stored: Mapping[str, object]) -> None:
        self.apply(SettingsChange.model_validate(stored))

    def _changed(self, asked: Asked, change: SettingsChange) -> Asked:
        for name, value in change.values.items():
            section = self._settings.owner if name in _OF_THE_OWNER else self._settings.budget
            asked = asked.with_change(name, value, getattr(section, name))
        if change.ends_trips:
            asked = asked.without_trips()
        return asked.with_trip(change.trip, self._clock()) if change.trip else asked


def _day(written: str) -> date:
    """A model may give a time with it."""
    return parse_day(written.strip()[:10])
