"""The day that a sentence names."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import date, timedelta

from agent.promises.numbers import ZH_NUMBER, read_number

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
_DATES = (
    re.compile(r"(?<!\d)(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?!\d)"),
    re.compile(rf"(?:(?P<year>\d{{4}}) ?年 ?)?(?P<month>{ZH_NUMBER}) ?月 ?(?P<day>{ZH_NUMBER}) ?[日号]"),
    re.compile(rf"\b{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?\b(?!:)(?:,? (?P<year>20\d\d))?"),
    re.compile(rf"\b(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?{_MONTH}(?:,? (?P<year>20\d\d))?"),
    re.compile(r"\b(?:on|by) the (?P<day>\d\d?)(?:st|nd|rd|th)\b"),
)
_NAMED_DAYS = (
    (re.compile("大后天"), 3),
    (re.compile(r"day after tomorrow|后天"), 2),
    (re.compile(r"\btomorrow\b(?!'s)|\bin the morning|明[天日早晚]"), 1),
)
_TODAY = re.compile(r"\btoday\b(?!'s)|\btonight|\bthis (?:morning|afternoon|evening)|今[天日晚夜]")
_WEEKDAYS = ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun")
_WEEKDAY = re.compile(
    rf"\b(?<!last )({'|'.join(_WEEKDAYS)})day\b(?!'s)|(?<![上下个])(下{{0,2}})个?(?:周|星期|礼拜)([一二三四五六日天])"
)


def find_day(plain: str, today: date) -> date | None:
    for pattern in _DATES:
        if match := pattern.search(plain):
            return _date(match.groupdict(), today)
    for pattern, days in _NAMED_DAYS[:2]:
        if pattern.search(plain):
            return today + timedelta(days=days)
    monday = today - timedelta(days=today.weekday())
    next_week = re.search(r"\bnext week\b|(?<!一)下个?(?:周|星期|礼拜)|after the weekend", plain)
    if (match := _WEEKDAY.search(plain)) and not re.search("tomorrow|明天", plain):
        weekday = _WEEKDAYS.index(match[1]) if match[1] else min("一二三四五六日天".index(match[3]), 6)
        if next_week:
            return monday + timedelta(weeks=len(match[2] or "下"), days=weekday)
        return today + timedelta(days=(weekday - today.weekday() - 1) % 7 + 1)
    if _NAMED_DAYS[2][0].search(plain):
        return today + timedelta(days=1)
    month_end = today.replace(day=monthrange(today.year, today.month)[1])
    if next_week:
        return monday + timedelta(weeks=1)
    if re.search(r"\bnext month|(?<!一)下个?月", plain):
        return month_end + timedelta(days=1)
    if re.search(r"end of (?:the|this) month|月[底末]", plain):
        return month_end
    if re.search(r"\bweekend|周末", plain):
        return max(today, monday + timedelta(days=5))
    return today if _TODAY.search(plain) else None


def _date(parts: dict[str, str | None], today: date) -> date | None:
    """With no year, or no month, it is the next such date."""
    day, named = int(read_number(parts["day"] or "0")), parts.get("month")
    if named:
        month = _MONTHS.index(named) + 1 if named in _MONTHS else int(read_number(named))
        if year := parts.get("year"):
            months = [(int(year), month)] if int(year) <= 2200 else []
        else:
            months = [(today.year, month), (today.year + 1, month)]
    else:
        months = [(today.year + index // 12, index % 12 + 1) for index in range(today.month - 1, today.month + 2)]
    for year_and_month in months:
        with suppress(ValueError):
            if (found := date(*year_and_month, day)) >= today or parts.get("year"):
                return found
    return None
