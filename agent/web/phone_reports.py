"""Read what a phone posts: a Shortcut's JSON, with its numbers as the phone's language writes them, or OwnTracks'."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from pydantic_core import from_json

from agent.core.errors import InputError
from agent.core.phone import Battery, Position, Report
from agent.text.strings import normalised, one_line

LONGEST_TEXT = 500
FURTHEST_AHEAD = timedelta(days=1)
_LONGEST_NUMBER = 40
_FIELDS = ("focus", "latitude", "longitude", "altitude", "battery", "place", "tst")
_THOUSANDS = re.compile(r"\d[, ]\d{3}(\.\d+)?|\d\.\d{3},\d+")

Fields = dict[str, object]


def read_report(body: bytes, now: datetime) -> Report | None:
    """None for what OwnTracks sends besides locations. Raises InputError, which names the field."""
    if not body.strip():
        return None
    try:
        given = from_json(body.decode("utf-8-sig"))
    except ValueError:
        given = None
    if not isinstance(given, dict):
        raise InputError('The body must be one JSON object in UTF-8, such as {"focus": "Fitness"}.')
    if "_type" in given:
        if given["_type"] != "location":
            return None
        motions = given.get("motionactivities")
        pedalling = isinstance(motions, list) and "cycling" in motions
        return _report(given, ("lat", "lon", "alt", "batt", "poi"), now, None, pedalling)
    fields = {name.strip().lower(): value for name, value in given.items()}
    if unknown := fields.keys() - _FIELDS:
        raise InputError(f"{one_line(min(unknown), 40)}: no such field. The fields are {', '.join(_FIELDS)}.")
    return _report(fields, ("latitude", "longitude", "altitude", "battery", "place"), now, _text(fields, "focus"))


def _report(
    fields: Fields, names: tuple[str, str, str, str, str], now: datetime, focus: str | None, pedalling: bool = False
) -> Report:
    # Whole seconds, as `tst` has, so that a report is not taken for older than one of the same second.
    at = now.replace(microsecond=0)
    if (stamp := _number(fields, "tst", 0, int((now + FURTHEST_AHEAD).timestamp()))) is not None:
        at = min(at, datetime.fromtimestamp(stamp, UTC))
    latitude = _number(fields, names[0], -90, 90, "°")
    longitude = _number(fields, names[1], -180, 180, "°")
    altitude = _number(fields, names[2], -1000, 20_000, "m米", thousands=True)
    percent = _number(fields, names[3], 0, 100, "%")
    if percent and percent < 1 and str(fields[names[3]]).strip()[-1].isdigit():
        percent *= 100  # iOS itself gives the level as a fraction of one
    place = _text(fields, names[4]) or ""
    point = None if latitude is None or longitude is None else (latitude, longitude)
    return Report(
        at=at,
        focus=focus,
        pedalling=pedalling,
        position=Position(at=at, point=point, altitude=altitude, place=place) if point or place else None,
        battery=None if percent is None else Battery(at=at, percent=round(percent)),
    )


def _text(fields: Fields, name: str) -> str | None:
    value = fields.get(name)
    if value is None:
        return None
    if not isinstance(value, str) or len(value) > LONGEST_TEXT:
        raise InputError(f"{name}: must be text of at most {LONGEST_TEXT} characters.")
    return one_line(value, LONGEST_TEXT)


def _number(
    fields: Fields, name: str, least: int, most: int, units: str = "", *, thousands: bool = False
) -> float | None:
    value = fields.get(name)
    text = "" if value is None else normalised(str(value)).strip()
    if not text:  # a locked phone leaves its location blank
        return None
    digits = text.rstrip(units).strip().replace("−", "-")
    if thousands and isinstance(value, str) and _THOUSANDS.fullmatch(digits):
        digits = digits[0] + digits[2:]
    with suppress(ValueError):
        if len(digits) <= _LONGEST_NUMBER and least <= (number := float(digits.replace(",", "."))) <= most:
            return number
    raise InputError(f"{name}: must be a number from {least} to {most}.")
