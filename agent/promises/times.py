"""The time that a promise names, in English or Chinese. Words arrive in lower case, with plain punctuation.

No library does this well enough. Of the first seven cases in `test_a_time_is_read_as_a_person_means_it`, dateparser
1.5 reads two and Recognizers-Text 1.0 at most three, for 19 and 26 MB, and both give wrong times without a warning.
So these patterns read the common forms, and call the rest unclear instead of guessing.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from agent.core.clock import at, parse_moment
from agent.core.errors import InputError
from agent.promises.days import find_day
from agent.promises.numbers import EN_NUMBER, ONE_TO_TWELVE, ZH_NUMBER, read_number

_DAY = timedelta(days=1)
_ISO = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d[t ]\d\d:\d\d(?::\d\d)?(?:z| utc|[+-]\d\d:\d\d)")

# Lengths of time: "an hour and a half", "1h30m", "一个小时零五分钟".
_AMOUNTS = {"a couple of": 2, "a few": 3, "几": 3, "half an": 0.5, "half a": 0.5, "a half": 0.5, "半": 0.5}
_AMOUNTS |= {"a quarter of an": 0.25, "three quarters of an": 0.75, "an": 1, "a": 1}
_MINUTES = {"mon": 43200, "m": 1, "h": 60, "d": 1440, "w": 10080}
_MINUTES |= {"分": 1, "刻": 15, "小时": 60, "钟头": 60, "天": 1440, "日": 1440, "周": 10080, "星期": 10080, "月": 43200}
_DECIMAL = r"\d{1,4}(?:\.\d{1,2})?"
_EN_TERM = (
    rf"({'|'.join(_AMOUNTS)}|{_DECIMAL}|{EN_NUMBER})( and a half)?(?: |(?<=\d))(?:more |business |working )?"
    r"(mon(?=th)|m|h|d|w)(?:(?:th|in|inute|our|r|ay|eek)s?|(?<=\d[mh]))(?![a-z])( and a half)?"
)
_ZH_TERM = (
    rf"({_DECIMAL}|{ZH_NUMBER}|半|几) ?个?(半)?(分|刻|小时|钟头|天|(?<=\D)日|周|星期|(?<=个)月)钟?(半(?![个小天]))?"
)
_TERM = re.compile(f"{_EN_TERM}|{_ZH_TERM}")
_EN_SPAN = rf"(?<![\w.:-])(?P<span>{_EN_TERM}(?:,?(?: and)? ?{_EN_TERM}){{0,2}})"
_ZH_SPAN = rf"(?<![\d.点月零一二三四五六七八九十两百千到至~-])(?P<span>{_ZH_TERM}(?:[ 又零]?{_ZH_TERM}){{0,2}})"
_OFFSETS = (
    re.compile(rf"{_EN_SPAN} (?:(?P<early>before|ahead of|prior to|early)|after)\b"),
    re.compile(rf"(?:(?P<early>(?<![目之以])前|(?<=点[之以])前)|(?<=[点半分会束])[之以]?后)的?{_ZH_SPAN}"),
)
_DELAYS = (
    re.compile(rf"\b(?:in|within|after) (?:about |around |another |the next )?{_EN_SPAN}"),
    re.compile(rf"{_EN_SPAN} (?:from now|later)\b"),
    re.compile(rf"{_ZH_SPAN}(?:左右)?[之以]?[后内]"),
    re.compile(rf"(?<![超经不])过 ?{_ZH_SPAN}"),
)
_SHORT_DELAY = re.compile(r"\b(?:in|within) [^,;]{1,24} (?:minute|hour)s?\b|(?:小时|钟头?)[之以]?后")

_HOUR = rf"(?P<hour>\d\d?|{ONE_TO_TWELVE})"
_AM_PM = r" ?(?P<am_pm>[ap])\.?m\b"
_CLOCKS = (
    re.compile(rf"\b(?P<minute>half|quarter|{EN_NUMBER}) (?:past|(?P<to>to)) {_HOUR}\b(?:{_AM_PM})?"),
    re.compile(rf"(?<![\w:.]){_HOUR}(?:[:. ](?P<minute>\d\d|{EN_NUMBER}))?{_AM_PM}", re.ASCII),
    re.compile(r"(?<![\d:])(?P<hour>\d\d?):(?P<minute>\d\d)(?!\d)"),
    re.compile(rf"(?<![第这那])(?P<hour>{ZH_NUMBER}) ?[点時](?!点)(?P<minute>半|一刻|三刻|{ZH_NUMBER})?分?"),
    re.compile(
        rf"(?:(?<=\bat )|(?<=\bby )|(?<=\baround )|(?<=\bbefore )|(?<=\bafter ))"
        rf"{_HOUR}(?:[. ](?P<minute>\d\d|{EN_NUMBER}))?"
        r"(?= o'clock|[.,;!]?$|[,;]| (?:to|on|in|and|or|if|i|we|this|next|sharp|tomorrow|today|tonight|at night)\b|')"
    ),
)
_NAMED_MINUTES = {"half": 30, "半": 30, "quarter": 15, "一刻": 15, "三刻": 45}
_MIDNIGHT = re.compile(r"\bmidnight|午夜")
_MORNING, _NOON, _AFTERNOON, _NIGHT = 9, 12, 15, 20
_PARTS = (
    (re.compile(r"\bafternoon|下午"), _AFTERNOON),
    (re.compile(r"\bevening|\b(?:to|over)?night\b|晚上|傍晚|[今明]晚|今夜|[半深]夜|夜里"), _NIGHT),
    (re.compile(r"\bnoon\b|\bmidday|中午"), _NOON),
    (re.compile(r"\bmorning|上午|早上|早晨|明早|一早|凌晨"), _MORNING),
)
# Beside a time of day, these change it in a way that is not read here: another zone, a range, "差一刻".
_UNREAD = re.compile(
    r"\b(?:utc|gmt|[pmce][sd]?t|ces?t|bst|jst|ist|aest|hkt|sgt)\b|\b(?:pacific|eastern|central|their) time"
    r"|(?:[\d.]|\dam|\dpm| [ap]m) (?!your |local |my |in |on |this |next )(?:[a-z]+ ){1,2}time\b"
    r"|(?<![有的段个一本])时间[早晚上下中凌\d今明]|点差|差\w{1,4}点|\d ?(?:-|–|to|or|and) ?\d\d?(?::\d\d)? ?[ap]m"
    r"|[\d一二三四五六七八九十两][到至~-]\w{1,2}点"
)
# Times that the patterns above would read in part, or not at all. A NUL stands for a length of time that was read.
_PARTLY_READ = re.compile(
    r"\0(?: and)? ?(?:\d\d?|fifteen|twenty|thirty|forty)(?![\d:]| ?[ap]\.?m)\b|\bin \d\d?[:,]\d\d? ?(?:h|min)"
    rf"|\b(?:at|by|around) (?:half (?:\d\d?|{ONE_TO_TWELVE})\b|(?:\d\d?|{ONE_TO_TWELVE})-?ish)"
    r"|\bat [012]\d[0-5]\d(?:[.!]?$| hours| tomorrow| tonight)|(?:小时|钟头)[\d零一二三四五六七八九十]+[之以]?后"
)


@dataclass(frozen=True)
class When:
    moment: datetime | None = None  # In UTC, and in the future.
    day: date | None = None  # If only a day is named.
    unclear: bool = False  # A time is named, but it could be read in more than one way, or in none.


def find_time(plain: str, now: datetime, zone: ZoneInfo) -> When:
    """A part of a day is a moment: morning is 09:00."""
    if stamp := _ISO.search(plain):
        with suppress(InputError):
            moment = parse_moment(stamp[0].upper().replace(" UTC", "Z"), zone)
            return When(moment if moment > now else None)
    local = now.astimezone(zone)
    offset, plain = _take_span(_OFFSETS, plain)
    delay, rest = _take_span(_DELAYS, plain)
    if _PARTLY_READ.search(rest):
        return When(unclear=True)
    if delay and delay < _DAY:
        after_a_clock = _clocks(rest.partition("\0")[0])  # "3点的会结束30分钟后"
        return When(unclear=True) if offset or after_a_clock else When(now.astimezone(UTC) + delay)
    day = local.date() + delay if delay else find_day(rest, local.date())
    if day and day < local.date():
        return When()
    readings = _readings(rest, day, local)
    if readings is None:
        return When(unclear=True)
    for each in readings:
        if (moment := at(each.date(), each.time(), zone) + offset) > now:
            return When(moment)
    if delay % _DAY:
        return When(now.astimezone(UTC) + delay)
    if day and not offset % _DAY and day + offset >= local.date():
        return When(day=day + offset)
    return When(unclear=bool(offset or _SHORT_DELAY.search(rest)))


def _take_span(patterns: tuple[re.Pattern[str], ...], plain: str) -> tuple[timedelta, str]:
    """The first length of time that a pattern finds, and the text with a NUL in its place."""
    for pattern in patterns:
        if match := pattern.search(plain):
            minutes = 0.0
            for term in _TERM.finditer(match["span"]):
                amount, half, unit, and_half = term.groups()[:4] if term[1] else term.groups()[4:]
                minutes += ((_AMOUNTS.get(amount) or read_number(amount)) + 0.5 * bool(half or and_half)) * _MINUTES[
                    unit
                ]
            rest = f"{plain[: match.start('span')]}\0{plain[match.end('span') :]}"
            return timedelta(minutes=-minutes if match.groupdict().get("early") else minutes), rest
    return timedelta(), plain


def _clocks(plain: str) -> list[re.Match[str]]:
    """Every time of day. Of several, those that say when, as in "at 2pm about the 3pm call" or "2点提醒你3点的会"."""
    found: list[re.Match[str]] = []
    for pattern in _CLOCKS:
        for match in pattern.finditer(plain):
            a_little = match[0] == "一点" and not _part_of_day(plain[max(0, match.start() - 2) : match.start()])
            if not a_little and all(match.end() <= other.start() or other.end() <= match.start() for other in found):
                found.append(match)
    return [each for each in found if not _describes_something(each)] or found


def _describes_something(clock: re.Match[str]) -> bool:
    before, after = clock.string[: clock.start()], clock.string[clock.end() :]
    return before.endswith((" the ", " your ", " my ")) or after.startswith("的")


def _part_of_day(plain: str) -> int | None:
    return next((hour for pattern, hour in _PARTS if pattern.search(plain)), None)


def _readings(plain: str, day: date | None, now: datetime) -> list[datetime] | None:
    """The wall-clock times that may be meant, earliest first. None if the time of day is unclear."""
    clocks, part = _clocks(plain), _part_of_day(plain)
    later_day = day is not None and day != now.date()
    if _MIDNIGHT.search(plain):
        if later_day and part != _NIGHT:  # Which end of that day?
            return None
        part = _NIGHT
        if not clocks:
            return [datetime.combine((day or now.date()) + _DAY, time())]
    if len(clocks) > 1 or (clocks and _UNREAD.search(plain)):
        return None
    if clocks:
        minutes = _minutes_after_midnight(clocks[0].groupdict(), part, now if not later_day else None)
        if minutes is None:
            return None
    else:
        minutes = [part * 60] if part else []
    days = [day] if day else [now.date(), now.date() + _DAY]
    return [datetime.combine(each, time()) + timedelta(minutes=count) for each in days for count in minutes]


def _minutes_after_midnight(clock: dict[str, str], part: int | None, now: datetime | None) -> list[int] | None:
    """What a time of day can mean. `now` is None when a later day is named."""
    named, am_pm = clock["minute"] or "0", clock.get("am_pm")
    hour, minute = int(read_number(clock["hour"])), _NAMED_MINUTES.get(named) or int(read_number(named))
    if hour > 24 or minute > 59:
        return None
    minute = -minute if clock.get("to") else minute
    if am_pm:
        hour = hour % 12 + (12 if am_pm == "p" else 0)
    if part == _NIGHT and (hour < 5 or (hour == 12 and not am_pm)):  # "Tonight at 1" is after midnight.
        hours = [hour % 12, hour % 12 + 24] if now else [hour % 12 + 24]
    elif am_pm or hour > 12 or clock["hour"][0] in "0零":
        hours = [hour]
    elif part == _MORNING:
        hours = [hour % 12]
    elif part == _NOON:
        hours = [hour + 12 if hour < 4 else hour]
    elif part:
        hours = [hour % 12 + 12]
    elif hour >= 7:  # Whichever comes next.
        hours = [hour, hour + 12] if now else [hour]
    elif now is None or 0 <= (now.hour - hour) * 60 + now.minute - minute < 12 * 60:
        hours = [hour + 12]
    else:  # "At 3", said at night, may be in a few hours or next afternoon.
        return None
    return [each * 60 + minute for each in hours]
