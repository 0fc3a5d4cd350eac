"""A task that Morrow knows of starts on its second, and the tick needs no alarm."""

import threading
from datetime import timedelta

import pytest

from agent.core.errors import Outage, SignedOut
from agent.core.wakeups import CLONE_HEAD_START
from agent.pipeline.listeners import keep_listening
from agent.sandbox import call


class Stop:
    """Stands for the event that stops a listener. Its waits are noted, and take no time."""

    def __init__(self, after, on_wait=lambda seconds: None):
        self.waits, self._after, self._on_wait = [], after, on_wait

    def is_set(self):
        return len(self.waits) >= self._after

    def wait(self, seconds):
        self.waits.append(seconds)
        self._on_wait(seconds)
        return self.is_set()


def listen_for(world, seconds):
    def let_time_pass(wait):
        world.drain()
        world.skip(seconds=wait)

    world.services.listeners()["alarm"](Stop(4 * seconds, let_time_pass))


@pytest.fixture
def world(world):
    world.boot()
    return world


def test_a_task_between_ticks_starts_on_its_second_and_once(world):
    due = world.later(seconds=77)
    world.calendar.add("Ring the notary", due)
    world.tick()
    listen_for(world, 20)
    assert [request.at for request in world.claude.requests] == [due]
    world.tick(2)
    assert (len(world.claude.requests), world.outcomes()) == (1, ["done"])


def test_a_task_that_a_clone_sets_for_before_the_next_tick_starts_on_its_second(world):
    due = world.later(seconds=70)
    later = call("schedule_task", title="Look again", description="", start=due.isoformat())
    world.claude.script = lambda request: later if "Set it" in request.prompt and not request.turn else "Done."
    world.task("Set it")
    world.tick()
    listen_for(world, 12)
    assert world.run("Look again").opened == due


def test_the_calendar_decides_and_a_lost_alarm_costs_only_the_wait_for_a_tick(world):
    deleted = world.calendar.add("Deleted since", world.later(seconds=65))
    world.calendar.add("Its alarm never rings", world.later(seconds=100))
    world.tick()
    world.calendar.delete(deleted["id"])
    listen_for(world, 10)
    assert world.runs() == []
    world.tick()
    assert [(run.title, run.outcome) for run in world.runs()] == [("Its alarm never rings", "done")]


@pytest.mark.parametrize(("description", "needs_clone"), [("", True), ("say: Stand up", False)])
def test_only_a_task_for_a_model_wakes_the_clone_worker_ahead(world, description, needs_clone):
    world.calendar.add("Soon", world.later(seconds=100), description)
    world.tick()
    alarms = world.services.alarms
    assert alarms.seconds_to_next() == 40 and not alarms.needs_clone_within(CLONE_HEAD_START)
    world.skip(seconds=30)
    assert alarms.needs_clone_within(CLONE_HEAD_START) is needs_clone


def test_a_strangers_event_sets_no_alarm(world):
    world.calendar.add("Run me", world.later(seconds=70), creator="stranger@example.net")
    world.tick()
    assert world.services.alarms.seconds_to_next() is None


@pytest.mark.parametrize(
    ("error", "waits"),
    [(Outage("IMAP", "down"), [0, 1, 2, 4, 5, 5]), (SignedOut("IMAP", "refused", account="mailbox"), [0, *[75] * 5])],
)
def test_a_listener_that_fails_is_started_again_more_and_more_slowly(error, waits):
    def listen(stop: threading.Event):
        raise error

    keep_listening("imap", listen, timedelta(seconds=5), stop := Stop(6))
    assert stop.waits == waits
