from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from celery import Celery

from workers.schedules import Daily, Every, Scheduler

BERLIN = ZoneInfo("Europe/Berlin")
SPRING, AUTUMN = datetime(2027, 3, 28, 1, tzinfo=UTC), datetime(2027, 10, 31, 1, tzinfo=UTC)


class Beat(Scheduler):
    """The real scheduler on a clock that moves only by its own sleeps."""

    def __init__(self, schedule, now):
        self.now, self.fired = now, []
        app = Celery(set_as_current=False)
        schedule.nowfun = lambda: self.now
        app.conf.update(beat_schedule={"entry": {"task": "task", "schedule": schedule}}, result_expires=None)
        super().__init__(app)

    def apply_entry(self, entry, producer=None):
        self.fired.append(self.now)

    def run_for(self, **span):
        end = self.now + timedelta(**span)
        while self.now < end:
            self.now += timedelta(seconds=self.tick())
        return self.fired


@pytest.mark.parametrize("change", [SPRING, AUTUMN])
def test_ticks_fall_on_every_whole_minute_across_a_clock_change(change):
    fired = Beat(Every(60), change - timedelta(hours=2, seconds=17.3)).run_for(hours=4)
    assert len(fired) == 240
    assert fired[0] == change - timedelta(hours=2)
    assert {later - earlier for earlier, later in pairwise(fired)} == {timedelta(minutes=1)}


@pytest.mark.parametrize("change", [SPRING, AUTUMN])
def test_the_evening_entry_keeps_to_the_owners_clock(change):
    fired = Beat(Daily(time(20, 45), BERLIN.key), change - timedelta(days=2)).run_for(days=4)
    assert [moment.astimezone(BERLIN).time() for moment in fired] == [time(20, 45)] * 4


@pytest.mark.parametrize("change", [SPRING, AUTUMN])
def test_a_time_that_the_change_skips_or_repeats_fires_once_that_day(change):
    fired = Beat(Daily(time(2, 30), BERLIN.key), change - timedelta(hours=36)).run_for(days=3)
    assert [moment.astimezone(BERLIN).date() for moment in fired] == [change.date() + timedelta(n) for n in (-1, 0, 1)]


def test_a_beat_that_wakes_a_moment_early_waits():
    beat = Beat(Every(60), SPRING - timedelta(seconds=30))
    beat.now = SPRING - timedelta(milliseconds=1)
    assert (beat.tick(), beat.fired) == (0.001, [])


def test_ticks_go_on_when_the_machines_clock_is_set_back():
    beat = Beat(Every(60), SPRING + timedelta(seconds=1))
    beat.now -= timedelta(hours=1)
    assert len(beat.run_for(minutes=3)) == 3


def test_a_long_sleep_is_followed_by_one_tick_and_not_a_pile():
    beat = Beat(Every(60), SPRING)
    beat.now += timedelta(days=2, seconds=5)
    assert len(beat.run_for(seconds=30)) == 1
