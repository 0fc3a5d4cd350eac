"""Working hours, working days and quiet hours, as people write them."""

import re
from datetime import time
from typing import Annotated

from agent.core.clock import parse_time_of_day
from agent.core.errors import InputError
from agent.core.settings.fields import parsed_with

_LIST = re.compile(r"\s*[,，;；、]\s*")
_RANGE = re.compile(r"\s*(?:[-–—~～至到]|\bto\b)\s*")
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CHINESE_DAYS = "一二三四五六日"


def _items(text: str) -> list[str]:
    """A TOML list arrives here as Python prints it."""
    return [item for item in _LIST.split(re.sub(r"""[\[\]'"]""", "", text[:200]).strip().lower()) if item]


def _parse_hours(text: str) -> tuple[tuple[time, time], ...]:
    edges = [_RANGE.split(item) for item in _items(text)]
    if not edges or any(len(each) != 2 for each in edges):
        raise InputError('write working hours as "09:00-18:00" or "09:00-12:00, 13:30-18:00"')
    periods = [(parse_time_of_day(first), parse_time_of_day(last.replace("24:00", "00:00"))) for first, last in edges]
    return tuple(sorted(periods))


def _clean_quiet_hours(text: str) -> str:
    if text.strip().lower() in ("", "none", "off", "false", "无"):
        return ""
    edges = _RANGE.split(text.strip()[:200].replace("24:00", "00:00"))
    if len(edges) != 2 or len(set(times := [parse_time_of_day(each) for each in edges])) == 1:
        raise InputError('write quiet hours as "22:00-08:00", with two different times, or as "none"')
    return "-".join(each.isoformat("seconds" if each.second else "minutes") for each in times)


def is_within(quiet_hours: str, when: time) -> bool:
    if not quiet_hours:
        return False
    first, end = map(time.fromisoformat, quiet_hours.split("-"))
    return first <= when < end if first < end else when >= first or when < end


def _parse_days(text: str) -> tuple[int, ...]:
    days = set()
    for item in _items(text) or [""]:
        edges = [_weekday(each) for each in _RANGE.split(item, 1)]
        days |= {(edges[0] + step) % 7 for step in range((edges[-1] - edges[0]) % 7 + 1)}
    return tuple(sorted(days))


def _weekday(word: str) -> int:
    if found := re.fullmatch(f"(?:周|星期|礼拜)?([{_CHINESE_DAYS}])", word.replace("天", "日")):
        return _CHINESE_DAYS.index(found[1])
    for number, name in enumerate(_DAYS):
        if len(word) > 1 and name.startswith(word):
            return number
    raise InputError(f'{word[:40]!r} is not a day; write working days as "mon-fri" or "mon, wed, sat"')


# A period that does not end after it starts runs past midnight.
Hours = Annotated[tuple[tuple[time, time], ...], parsed_with(_parse_hours)]
Weekdays = Annotated[tuple[int, ...], parsed_with(_parse_days)]  # Monday is 0
QuietHours = Annotated[str, parsed_with(_clean_quiet_hours)]  # "22:00-08:00", or "" for none
