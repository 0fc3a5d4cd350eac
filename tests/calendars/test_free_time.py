from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from agent.agenda.free_time import busy_spans, free_spans, working_spans
from agent.core.calendar import Event
from agent.core.settings.owner import Owner

BERLIN = ZoneInfo("Europe/Berlin")
HOUR = timedelta(hours=1)


def march(day, hour=0):
    return datetime(2027, 3, day, hour, tzinfo=UTC)


def test_working_hours_keep_to_the_wall_clock_across_a_clock_change():
    spans = working_spans((march(26), march(30)), Owner(), BERLIN)
    assert spans == [(march(26, 8), march(26, 17)), (march(29, 7), march(29, 16))]


def test_a_night_shift_that_began_the_day_before_counts():
    owner = Owner(working_hours="22:00-06:00", working_days="sat")
    assert working_spans((march(28), march(29)), owner, BERLIN) == [(march(28), march(28, 4))]


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(-5, 30), st.integers(0, 8)), max_size=8))
def test_an_hour_is_free_exactly_when_no_appointment_touches_it(booked):
    events = [Event("", start=march(1) + HOUR * at, end=march(1) + HOUR * (at + hours)) for at, hours in booked]
    free = free_spans([(march(1), march(2))], busy_spans(events), HOUR)
    hours = [hour for hour in range(24) if any(start <= march(1, hour) < end for start, end in free)]
    assert hours == [hour for hour in range(24) if not any(at <= hour < at + length for at, length in booked)]


@pytest.mark.parametrize(
    "hours", ["9:00-12:00, 13:30-18:00", "13:30–18:00，09：00 至 12：00", ["9:00 to 12:00", "13:30-18:00"]]
)
def test_working_hours_as_people_write_them(hours):
    assert Owner(working_hours=hours).working_hours == ((time(9), time(12)), (time(13, 30), time(18)))


@pytest.mark.parametrize("days", ["Sun-Thu", "sunday to thursday", "周日至周四", ["mon-wed", "Thurs", "星期天"]])
def test_working_days_as_people_write_them(days):
    assert Owner(working_days=days).working_days == (0, 1, 2, 3, 6)


@pytest.mark.parametrize("setting", [{"working_hours": "9-5"}, {"working_hours": ""}, {"working_days": "someday"}])
def test_hours_that_cannot_be_read_say_how_to_write_them(setting):
    with pytest.raises(ValidationError, match="write"):
        Owner(**setting)
