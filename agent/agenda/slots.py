"""The day's slots. They are counted in UTC, so a clock change neither doubles one nor invents one."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

from agent.core.calendar import Event
from agent.core.clock import day_span
from agent.core.run import stable_key
from agent.core.settings import Settings


def slots_of(day: date, settings: Settings) -> dict[str, datetime]:
    """Each slot's start by its HH:MM, in order. Of a repeated hour, only the first pass has slots."""
    first, last = settings.plan.window
    zone = settings.zone_on(day)
    moment, end = day_span(day, zone)
    slots: dict[str, datetime] = {}
    while moment < end:
        local = moment.astimezone(zone)
        minutes_in = (local.hour - first.hour) * 60 + local.minute - first.minute
        if minutes_in >= 0 and local.time() <= last and minutes_in % settings.plan.slot_minutes == 0:
            slots.setdefault(f"{local:%H:%M}", moment)
        moment += timedelta(minutes=1)
    return slots


def slot_event_id(day: date, slot: str) -> str:
    return stable_key("plan", day, slot)


def occupant(start: datetime, end: datetime, events: Iterable[Event]) -> Event | None:
    """An invitation never runs, so it takes no slot: a stranger could otherwise fill the day with one."""
    timed = (event for event in events if event.organized_here and not event.deleted and not event.all_day)
    return next((each for each in timed if each.start and each.end and each.start < end and start < each.end), None)
