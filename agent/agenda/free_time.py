"""Find free time. Plain functions over spans in UTC."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from agent.core.calendar import Event, Span
from agent.core.clock import at
from agent.core.settings.owner import Owner

_DAY = timedelta(days=1)
_STEP = timedelta(minutes=5)


def is_busy(event: Event) -> bool:
    """An invitation that is unanswered or tentative counts as busy."""
    return event.takes_time and event.answer != "declined"


def busy_spans(events: Iterable[Event]) -> list[Span]:
    return _joined((each.start, each.end) for each in events if each.start and each.end and is_busy(each))


def working_spans(span: Span, owner: Owner, zone: ZoneInfo) -> list[Span]:
    """The owner's working hours within the span, as the clocks in `zone` show them."""
    first, last = (moment.astimezone(zone).date() for moment in span)
    days = (first + _DAY * step for step in range(-1, (last - first).days + 1))  # a night shift began the day before
    periods = (
        (at(day, begins, zone), at(day if ends > begins else day + _DAY, ends, zone))
        for day in days
        if day.weekday() in owner.working_days
        for begins, ends in owner.working_hours
    )
    return intersection([span], _joined(periods))


def free_spans(allowed: list[Span], busy: list[Span], least: timedelta) -> list[Span]:
    """Both lists are in order, with no overlaps."""
    free = []
    for start, end in allowed:
        for taken_from, taken_until in intersection([(start, end)], busy):
            free.append((start, taken_from))
            start = taken_until
        free.append((start, end))
    return [(start, end) for start, end in free if end - start >= least]


def intersection(these: list[Span], those: list[Span]) -> list[Span]:
    shared = ((max(one[0], other[0]), min(one[1], other[1])) for one in these for other in those)
    return [(start, end) for start, end in shared if start < end]


def rounded_up(moment: datetime) -> datetime:
    """To five minutes, since nobody meets at 10:02:17."""
    return moment + (moment.replace(minute=0, second=0, microsecond=0) - moment) % _STEP


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        elif start < end:
            joined.append((start, end))
    return joined
