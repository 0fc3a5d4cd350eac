from datetime import date, time, timedelta
from itertools import pairwise
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from agent.agenda.slots import slot_event_id, slots_of
from agent.core.clock import at, is_skipped
from agent.core.settings import Settings

CHANGES = [
    ("Europe/Berlin", date(2027, 3, 28)),
    ("Europe/Berlin", date(2027, 10, 31)),
    ("America/New_York", date(2027, 3, 14)),
    ("America/New_York", date(2027, 11, 7)),
    ("Australia/Lord_Howe", date(2027, 4, 4)),  # by half an hour
    ("Australia/Lord_Howe", date(2027, 10, 3)),
    ("America/Havana", date(2027, 3, 14)),  # at midnight
    ("America/Havana", date(2027, 11, 7)),
    ("America/Santiago", date(2027, 4, 4)),
    ("America/Nuuk", date(2027, 3, 28)),
    ("Asia/Kathmandu", date(2027, 1, 5)),
]


def configured(zone="Asia/Shanghai", **plan):
    owner = {"emails": ["owner@example.com"], "timezone": zone}
    return Settings(owner=owner, google={"calendar_id": "c"}, plan=plan, home=Path())


def test_an_ordinary_day_has_228_slots():
    names = list(slots_of(date(2027, 1, 5), configured()))
    assert (len(names), names[0], names[-1]) == (228, "02:00", "20:55")


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(
    change=st.sampled_from(CHANGES),
    shift=st.integers(-1, 1),
    first=st.integers(0, 200),
    last=st.sampled_from([201, 1259, 1439]),
    step=st.sampled_from([1, 5, 7, 30, 240]),
)
def test_every_wall_time_that_exists_is_one_slot(change, shift, first, last, step):
    day = change[1] + timedelta(days=shift)
    window = time(*divmod(first, 60)), time(*divmod(last, 60))
    chosen = configured(change[0], window=window, slot_minutes=step)
    slots = slots_of(day, chosen)
    walls = [time(*divmod(minute, 60)) for minute in range(first, last + 1, step)]
    assert slots == {
        f"{wall:%H:%M}": at(day, wall, chosen.zone) for wall in walls if not is_skipped(day, wall, chosen.zone)
    }
    assert all(earlier < later for earlier, later in pairwise(slots.values()))
    assert len({slot_event_id(day, name) for name in slots}) == len(slots)
