"""The time that a promise names, in English or Chinese. Words arrive in lower case, with plain punctuation."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from agent.core.clock import at, parse_moment
from agent.core.errors import InputError

_DIGITS = dict(zip("零一二三四五六七八九两", (*range(10), 2), strict=True))
_COUNTING = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_WORDS: dict[str, float] = {word: number for number, word in enumerate(_COUNTING.split("|"), 1)}
_WORDS |= {"fifteen": 15, "twenty": 20, "thirty": 30, "a couple of": 2, "a few": 3, "几": 3}
_WORDS |= {"half an": 0.5, "半": 0.5, "an": 1, "a": 1}
_ZH = r"(?:\d{1,4}|[零一二三四五六七八九十两]{1,3})"
_MINUTES = {"min": 1, "分": 1, "h": 60, "小时": 60, "钟头": 60, "day": 1440, "天": 1440, "日": 1440}
_MINUTES |= {"week": 10080, "周": 10080, "星期": 10080, "month": 43200, "月": 43200}
_ZH_UNIT = "(分|小时|钟头|天|(?<=[^\\d])日|周|星期|(?<=个)月)"
_DELAYS = (
    re.compile(
        rf"\b(?:in|within|after) (?:about |around |another |the next )?(\d{{1,4}}(?:\.\d)?|{'|'.join(_WORDS)})"
        r"() ?(?:more |business |working )?(min|h|day|week|month)(?:ute|our|r)?s?\b"
    ),
    re.compile(rf"({_ZH}|半|几) ?个?(半)?{_ZH_UNIT}钟?[之以]?[后内]"),
    re.compile(rf"(?<![超经不])过 ?({_ZH}|半|几) ?个?(半)?{_ZH_UNIT}"),
)
_ISO = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d[t ]\d\d:\d\d(?::\d\d)?(?:z| utc|[+-]\d\d:\d\d)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
_DATES = (
    re.compile(r"(?<!\d)(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?!\d)"),
    re.compile(rf"(?:(?P<year>\d{{4}}) ?年 ?)?(?P<month>{_ZH}) ?月 ?(?P<day>{_ZH}) ?[日号]"),
    re.compile(rf"\b{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?\b(?!:)(?:,? (?P<year>20\d\d))?"),
    re.compile(rf"\b(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?{_MONTH}(?:,? (?P<year>20\d\d))?"),
    re.compile(r"\b(?:on|by) the (?P<day>\d\d?)(?:st|nd|rd|th)\b"),
)
_NAMED_DAYS = (
    (re.compile("大后天"), 3),
    (re.compile(r"day after tomorrow|后天"), 2),
    (re.compile(r"\btomorrow\b(?!'s)|\bin the morning|明[天日早晚]"), 1),
)
_TODAY = re.compile(r"\btoday\b(?!'s)|\btonight|\bthis (?:morning|afternoon|evening)|今[天日晚]")
_WEEKDAYS = ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun")
_WEEKDAY = re.compile(
    rf"\b(?<!last )({'|'.join(_WEEKDAYS)})day\b(?!'s)|(?<![上下个])(下{{0,2}})个?(?:周|星期|礼拜)([一二三四五六日天])"
)
_CLOCKS = (
    re.compile(r"(?<![\d:.])(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))? ?(?P<half>[ap])\.?m\b"),
    re.compile(r"(?<![\d:])(?P<hour>\d\d?):(?P<minute>\d\d)(?!\d)"),
    re.compile(rf"(?<![第这那])(?P<hour>{_ZH}) ?[点時](?!点)(?P<minute>半|一刻|三刻|{_ZH})?"),
    re.compile(
        rf"\b(?:at|by|around) (?P<hour>\d\d?|{_COUNTING})"
        r"(?= o'clock|[.,;!]?$|[,;]| (?:to|on|in|and|if|i|we|this|next|sharp|tomorrow|today|tonight)\b|')"
    ),
)
_PARTS = (
    (re.compile(r"\bafternoon|下午"), 15),
    (re.compile(r"\bevening|night\b|晚上|傍晚|[今明]晚"), 20),
    (re.compile(r"\bnoon\b|\bmidday|中午"), 12),
    (re.compile(r"\bmorning|上午|早上|早晨|明早|一早|凌晨"), 9),
)


def find_time(plain: str, now: datetime, zone: ZoneInfo) -> tuple[datetime | None, date | None]:
    """A future moment in UTC, or else a day, or neither. A part of a day is a moment: morning is 09:00."""
    if stamp := _ISO.search(plain):
        with suppress(InputError):
            moment = parse_moment(stamp[0].upper().replace(" UTC", "Z"), zone)
            return (moment if moment > now else None), None
    today = now.astimezone(zone).date()
    delay = _delay(plain)
    if delay and delay < timedelta(days=1):
        return now.astimezone(UTC) + delay, None
    day = today + delay if delay else _day(plain, today)
    if day and day < today:
        return None, None
    if (clock := _clock(plain)) is not None:
        for candidate in (day,) if day else (today, today + timedelta(days=1)):
            if (moment := at(candidate, clock, zone)) > now:
                return moment, None
    return None, day


def read_number(written: str) -> float:
    """Read "3", "three" or "二十三"."""
    if written in _WORDS:
        return _WORDS[written]
    if written[0].isdecimal():
        return float(written)
    tens, ten, units = written.rpartition("十")
    return (10 * _DIGITS.get(tens, 1) if ten else 0) + _DIGITS.get(units[-1:], 0)


def _delay(plain: str) -> timedelta | None:
    for pattern in _DELAYS:
        if match := pattern.search(plain):
            return timedelta(minutes=(read_number(match[1]) + (0.5 if match[2] else 0)) * _MINUTES[match[3]])
    return None


def _day(plain: str, today: date) -> date | None:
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


def _clock(plain: str) -> time | None:
    part = next((hour for pattern, hour in _PARTS if pattern.search(plain)), None)
    for pattern in _CLOCKS:
        match = pattern.search(plain)
        if not match or (match["hour"] == "一" and not part):  # 一点 is mostly "a little".
            continue
        hour, named = int(read_number(match["hour"])), match.groupdict().get("minute") or "0"
        minute = {"半": 30, "一刻": 15, "三刻": 45}.get(named) or int(read_number(named))
        if half := match.groupdict().get("half"):
            hour = hour % 12 + (12 if half == "p" else 0)
        elif hour < 12 and not match["hour"].startswith("0"):
            # Nobody who says "at 3" means the small hours.
            hour += 12 if part in (15, 20) or (part != 9 and 0 < hour < 7) else 0
        if hour < 24 and minute < 60:
            return time(hour, minute)
    return time(part) if part else None
