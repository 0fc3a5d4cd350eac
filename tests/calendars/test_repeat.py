"""`schedule_task` with `repeat`, on every kind of calendar."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from agent.sandbox import call, steps
from tests.clones.scenes import last, question, told

BERLIN = ZoneInfo("Europe/Berlin")
BINS = call("schedule_task", title="Bins", start="2027-03-20T09:00", description="say: Bins out", repeat="FREQ=WEEKLY")


def ask(world, *replies, **mail):
    world.claude.script = steps(*replies)
    world.gmail.deliver("Remind me every week", subject="Bins", **mail)
    world.tick()


def series_in(world):
    return [event for event in world.services.calendar.events(instances=False) if event.recurs]


def tick_at(world, month, day, hour):
    world.now = datetime(2027, month, day, hour, tzinfo=BERLIN) - world.settings.tick
    world.tick()


def test_one_series_keeps_its_hour_across_the_clock_change_and_stops_when_deleted(world):
    world.configure(owner={"timezone": BERLIN.key})
    ask(world, BINS, "I'll remind you every Saturday at 9.")
    (series,) = series_in(world)
    assert len(world.services.calendar.events(instances=False)) == 1  # the promise made no follow-up
    for count, (month, day) in enumerate([(3, 20), (3, 27), (4, 3), (4, 10), (4, 17), (4, 24)], 1):
        tick_at(world, month, day, 9)
        assert told(world).count("Bins out") == count
    assert {run.trigger for run in world.runs("task:")} == {"repeat"}
    world.services.owner_tasks.delete(series.id)
    tick_at(world, 5, 1, 9)
    assert told(world).count("Bins out") == 6


def test_the_owner_rewords_the_series_and_a_clone_cancels_it(world):
    world.configure(owner={"timezone": BERLIN.key})
    ask(world, BINS)
    (series,) = series_in(world)
    world.services.owner_tasks.edit(series.id, series.etag, "Bins", "say: Glass out", series.start, 5)
    tick_at(world, 3, 20, 9)
    assert "Glass out" in told(world)
    listing = call("list_events", start="2027-03-21T00:00", end="2027-03-29T00:00")
    ask(world, listing, call("change_task", id=series.id, start="cancel"))
    assert f"of series {series.id}" in last(world).text
    assert series_in(world) == []


@pytest.mark.parametrize("kind", ["builtin"])
def test_asking_twice_makes_one_series(world):
    ask(world, BINS)
    ask(world, BINS)
    assert "already on the calendar" in last(world).errors[0]
    assert len(series_in(world)) == 1


@pytest.mark.parametrize("kind", ["builtin"])
def test_an_exposed_runs_series_waits_for_approval_and_stays_exposed(world):
    ask(world, call("search_mail", query="Bins"), BINS)
    assert series_in(world) == []
    request, code = question(world)
    assert "FREQ=WEEKLY" in request.text
    world.gmail.deliver(f"approve {code}", reply_to=request)
    world.tick(2)
    tick_at(world, 3, 20, 2)
    (run,) = world.runs("task:")
    assert (run.outcome, run.grant.exposed) == ("done", True)


@pytest.mark.parametrize("kind", ["builtin"])
def test_a_series_cannot_set_another(world):
    ask(world, call("schedule_task", title="Breed", start="2027-01-05T11:00", repeat="FREQ=HOURLY"))
    world.claude.script = steps(BINS)
    world.skip(hours=1)
    world.tick()
    assert "cannot set another" in last(world).errors[0]
    assert len(series_in(world)) == 1


def test_an_instance_parks_and_says_so_on_its_own_event_alone(world):
    ask(world, call("schedule_task", title="Lunch", start="2027-01-05T11:00", repeat="FREQ=DAILY"))
    world.claude.script = steps(call("ask_owner", question="Noodles?"), "Ordered.")
    world.skip(hours=1)
    world.tick()

    def locations():
        return [
            each.location[:7] for each in world.services.calendar.events(world.later(hours=-1), world.later(days=1))
        ]

    assert locations() == ["waiting", ""]
    world.gmail.deliver("Yes", reply_to=world.gmail.sent[-1])
    world.tick(2)
    assert locations() == ["done: O", ""]
