"""Check an RRULE that a model wrote, and put it in the form that every calendar and app accepts."""

import re
import unicodedata
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr

from agent.core.clock import at, parse_moment
from agent.core.errors import InputError

_LONGEST_RULE = 300
_FORM = "Write an RRULE such as FREQ=WEEKLY or FREQ=MONTHLY;BYDAY=1MO;COUNT=6."
_PARTS = {
    "FREQ": "HOURLY|DAILY|WEEKLY|MONTHLY|YEARLY",
    "INTERVAL": r"[1-9]\d{0,2}",
    "COUNT": r"[1-9]\d{0,3}",
    "UNTIL": r"[\dTZ:+-]{8,25}",
    "BYMONTH": r"(?:[1-9]|1[0-2])(?:,(?:[1-9]|1[0-2]))*",
    "BYMONTHDAY": r"(?:-?(?:[12]\d|3[01]|[1-9])(?:,(?!$)|$))+",
    "BYDAY": r"(?:(?:[+-]?[1-5])?(?:MO|TU|WE|TH|FR|SA|SU)(?:,(?!$)|$))+",
    "BYHOUR": r"\d\d?(?:,\d\d?)*",
    "BYMINUTE": r"[0-5]?\d",
    "BYSECOND": r"[0-5]?\d",
    "BYSETPOS": r"-?[1-9]\d?",
    "WKST": "MO|TU|WE|TH|FR|SA|SU",
}


def read_rule(written: str, start: datetime, zone: ZoneInfo) -> tuple[str, datetime]:
    """The clean rule, and its first instance at or after `start`. No two instances are less than an hour apart."""
    parts = _parts(written)
    first = _first_instance(parts, start.astimezone(zone).replace(tzinfo=None, microsecond=0))
    moment = at(first.date(), first.time(), zone)
    if "UNTIL" in parts:
        until = _until(parts["UNTIL"], zone)
        if until < moment:
            raise InputError("repeat: UNTIL comes before the first time, so it would never run.")
        parts["UNTIL"] = f"{until.astimezone(UTC):%Y%m%dT%H%M%SZ}"
    # The start now says these, and an app cannot change the time of a series whose rule does too.
    said = {"BYMINUTE", "BYSECOND"}
    if parts["FREQ"] != "HOURLY" and "," not in parts.get("BYHOUR", ""):
        said.add("BYHOUR")
    return ";".join(f"{name}={parts[name]}" for name in _PARTS if name in parts.keys() - said), moment


def _parts(written: str) -> dict[str, str]:
    if len(written) > _LONGEST_RULE:
        raise InputError(f"repeat holds {_LONGEST_RULE} characters at most. {_FORM}")
    text = "".join(unicodedata.normalize("NFKC", written).upper().split()).removeprefix("RRULE:")
    pairs = [part.partition("=")[::2] for part in (text if "=" in text else f"FREQ={text}").split(";") if part]
    parts = dict(pairs)
    if parts.get("FREQ") in ("SECONDLY", "MINUTELY") or "," in parts.get("BYMINUTE", "") + parts.get("BYSECOND", ""):
        raise InputError("repeat: the shortest interval is one hour. To keep an eye on a page, use verify: and watch:.")
    for name, value in pairs:
        if name not in _PARTS or not re.fullmatch(_PARTS[name], value):
            raise InputError(f"repeat: {f'{name}={value}'[:60]} cannot be used. {_FORM}")
    if "FREQ" not in parts or len(parts) < len(pairs) or {"COUNT", "UNTIL"} <= parts.keys():
        raise InputError(f"repeat needs FREQ, each part once, and not both COUNT and UNTIL. {_FORM}")
    if parts["FREQ"] not in ("MONTHLY", "YEARLY") and ("BYSETPOS" in parts or re.search(r"\d", parts.get("BYDAY", ""))):
        raise InputError(f"repeat: BYSETPOS and a numbered BYDAY need FREQ=MONTHLY or YEARLY. {_FORM}")
    return parts


def _first_instance(parts: dict[str, str], start: datetime) -> datetime:
    # A rule that never matches is searched until the year 9999. The calendar repeats every 400 years.
    shift = (9900 - start.year) // 400 * 400
    endless = ";".join(f"{name}={value}" for name, value in parts.items() if name not in ("COUNT", "UNTIL"))
    try:
        first: datetime | None = next(iter(rrulestr(endless, dtstart=start.replace(year=start.year + shift))), None)
    except ValueError:
        first = None
    if first is None:
        raise InputError(f"repeat: no date matches that rule. {_FORM}")
    return first.replace(year=first.year - shift)


def _until(written: str, zone: ZoneInfo) -> datetime:
    """A date means the whole of that day."""
    try:
        return at(date.fromisoformat(written), time(23, 59, 59), zone)
    except (ValueError, OverflowError):
        return parse_moment(written, zone)
