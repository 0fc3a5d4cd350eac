"""A time that is still ahead, as people type one at a command line."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from agent.core.clock import at, parse_duration, parse_moment, parse_time_of_day
from agent.core.errors import InputError

FORMS = "a length of time (2h), a time of day (09:00), or a date and time (2027-01-05T09:00)"


def parse_when(text: str, now: datetime, zone: ZoneInfo) -> datetime:
    """In whole seconds, which is all that the calendar keeps. A time of day is the next one."""

    if re.match(r"\s*\d{4}-", text):
        moment = parse_moment(text, zone)
    elif re.search("[:：]", text):
        day, time_of_day = now.astimezone(zone).date(), parse_time_of_day(text)
        day += timedelta(days=at(day, time_of_day, zone) <= now)
        moment = parse_moment(f"{day}T{time_of_day}", zone)
    else:
        try:
            moment = now + parse_duration(text.strip().removeprefix("in ").removeprefix("+"))
        except InputError:
            raise InputError(f"{text[:40]!r} is not {FORMS}.") from None
    if moment <= now:
        raise InputError(f"{text[:40]!r} is in the past; it is now {now.astimezone(zone):%Y-%m-%d %H:%M:%S}.")
    return (moment + timedelta(microseconds=999_999)).replace(microsecond=0)
