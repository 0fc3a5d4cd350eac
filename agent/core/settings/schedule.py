"""Redis, the tick and the evening plan."""

import re
from datetime import time, timedelta
from typing import Annotated

from pydantic import Field

from agent.core.clock import parse_time_of_day
from agent.core.errors import InputError
from agent.core.settings.fields import Duration, Lateness, Seconds, Section, parsed_with, url_with_scheme


def _parse_window(text: str) -> tuple[time, time]:
    first, dash, last = re.sub("[–—~～]", "-", text).partition("-")
    if not dash:
        raise InputError('write the window as "02:00-20:59"')
    window = parse_time_of_day(first), parse_time_of_day(last)
    if window[0] >= window[1]:
        raise InputError("the window must end after it starts, as in 02:00-20:59")
    return window


class Redis(Section):
    url: Annotated[str, url_with_scheme("redis", "rediss", "unix")] = ""


class Loop(Section):
    tick_seconds: Seconds = 60
    lease_seconds: Seconds = 45
    retry_seconds: Seconds = 60
    late: Lateness = timedelta(minutes=30)
    clock_tolerance: Duration = timedelta(minutes=3)


class Plan(Section):
    at: Annotated[time, parsed_with(parse_time_of_day)] = time(20, 45)
    window: Annotated[tuple[time, time], parsed_with(_parse_window)] = (time(2), time(20, 59))
    slot_minutes: Annotated[int, Field(ge=1, le=240)] = 5
    min_events: Annotated[int, Field(ge=0)] = 5
    max_added: Annotated[int, Field(ge=0, le=100)] = 10
    enabled: bool = True
    evening_mail: bool = True
