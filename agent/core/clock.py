"""The clock, and parsing of durations, dates and times in the owner's time zone."""

import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from agent.core.errors import InputError

Clock = Callable[[], datetime]

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "秒", "秒钟"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes", "分", "分钟"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "时", "小时", "个小时"), 3600),
    **dict.fromkeys(("d", "day", "days", "天", "日"), 86400),
}
_AMOUNT = re.compile(r"\s*(\d{1,7}(?:\.\d{1,3})?)\s*([^\d\s]+)")
_LONGEST = timedelta(days=3650)


def system_clock() -> datetime:
    return datetime.now(UTC)


def parse_duration(text: str) -> timedelta:
    """Read "45s", "2 hours", "1h30m" or "2小时"."""
    spelled = text.strip().lower()
    parts = _AMOUNT.findall(spelled[:64])
    if not parts or _AMOUNT.sub("", spelled[:65]) or any(unit not in _UNITS for _, unit in parts):
        raise InputError(f"{text[:40]!r} is not a length of time; write it as 45s, 30m, 2h or 3d")
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in parts)
    if seconds > _LONGEST.total_seconds():
        raise InputError(f"{text[:40]!r} is longer than ten years")
    return timedelta(seconds=seconds)


def parse_time_of_day(text: str) -> time:
    match = re.fullmatch(r"\s*(\d{1,2})[:：](\d\d)(?::(\d\d))?\s*", text)
    if not match or int(match[1]) > 23 or int(match[2]) > 59 or int(match[3] or 0) > 59:
        raise InputError(f"{text[:40]!r} is not a time of day; write it as 09:00 or 20:45")
    return time(int(match[1]), int(match[2]), int(match[3] or 0))


def parse_day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"{text[:40]!r} is not a date; write it as 2027-01-05") from None


def parse_moment(text: str, zone: ZoneInfo) -> datetime:
    """Read ISO 8601 into UTC. With no offset, the time is the owner's."""
    spelled = unicodedata.normalize("NFKC", text.strip()[:64]).upper()
    try:
        moment = datetime.fromisoformat(re.sub(r"(?<=[T ])(?=\d:)", "0", spelled))
    except ValueError:
        raise InputError(f"{text[:40]!r} is not a date and time; write it as 2027-01-05T09:00") from None
    if not 1970 <= moment.year <= 2200:
        raise InputError(f"{text[:40]!r} is not between the years 1970 and 2200")
    if moment.tzinfo is not None:
        return moment.astimezone(UTC)
    if is_skipped(moment.date(), moment.time(), zone):
        raise InputError(f"{moment:%Y-%m-%d %H:%M} does not exist in {zone.key}: the clock change skips it")
    return at(moment.date(), moment.time(), zone)


def at(day: date, when: time, zone: ZoneInfo) -> datetime:
    """A wall-clock time in UTC, where arithmetic is safe. Of a repeated hour, this is the first."""
    return datetime.combine(day, when, zone).astimezone(UTC)


def is_skipped(day: date, when: time, zone: ZoneInfo) -> bool:
    return at(day, when, zone).astimezone(zone).time() != when


def day_span(day: date, zone: ZoneInfo) -> tuple[datetime, datetime]:
    return at(day, time(), zone), at(day + timedelta(days=1), time(), zone)
