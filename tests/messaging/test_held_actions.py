"""Any effect can be held: one of a registered kind, or a tool call that a follow-up run makes."""

from dataclasses import replace

import pytest

from agent.clones.tool import tool, tools_of
from agent.core.errors import InputError, Outage
from agent.messaging.held import HeldAction, InDoubt, Kind
from agent.sandbox import call, steps
from agent.wiring import held_kinds
from tests.clones.scenes import last, play, question, told
from tests.support.world import Crash

ACTION = HeldAction(
    key="k1", kind="boil", summary="boil the kettle", shown="1.5 litres\n*hot*", payload={"litres": 1.5}
)


class Kettle:
    def __init__(self):
        self.boiled, self.trouble = [], []

    def carry_out(self, action, approval):
        if self.trouble:
            raise self.trouble.pop()
        self.boiled.append(action.payload["litres"])

    @tool(reads="own")
    def boil(self, clone, litres: int) -> str:
        """Boil water."""
        if self.trouble:
            raise self.trouble.pop()
        self.boiled.append(litres)
        return f"Boiled {litres} litres."


@pytest.fixture
def kettle(monkeypatch):
    kettle, usual = Kettle(), held_kinds.held_kinds
    kind = Kind(kettle.carry_out, repeatable=False)
    monkeypatch.setattr(held_kinds, "held_kinds", lambda services: usual(services) | {"boil": kind})
    return kettle


@pytest.fixture
def code(kettle, world):
    world.restart()
    run = play(world, "Done.")
    for _ in range(2):
        world.services.approvals.hold(ACTION, run)
    world.tick()
    return question(world)[1]


def approve(world, code, ticks=2):
    world.gmail.deliver(f"approve {code}")
    world.tick(ticks)


def fate(world, code):
    approvals = world.services.approvals
    return approvals.fate(approvals.table.get(code))[0]


def test_an_action_is_shown_exactly_and_done_once_after_approval(world, kettle, code):
    assert told(world).count("1.5 litres\n*hot*") == 1
    assert kettle.boiled == []
    approve(world, code)
    approve(world, code)
    assert (kettle.boiled, fate(world, code)) == ([1.5], "applied")


def test_an_outage_delays_it(world, kettle, code):
    kettle.trouble = [Outage("kettle", "no power")] * 2
    approve(world, code, ticks=4)
    assert kettle.boiled == [1.5]


@pytest.mark.parametrize(
    ("trouble", "ending", "words"),
    [
        (InputError("It is empty."), "failed", "was not done"),
        (InDoubt("It is empty."), "in_doubt", "not known whether"),
    ],
)
def test_the_owner_hears_why_it_did_not_end_well(world, kettle, code, trouble, ending, words):
    kettle.trouble = [trouble]
    approve(world, code, ticks=3)
    assert (kettle.boiled, fate(world, code)) == ([], ending)
    assert told(world).count(words) == told(world).count("It is empty") == 1


def test_what_cannot_be_repeated_is_not_tried_again_after_a_crash(world, kettle, code):
    kettle.trouble = [Crash()]
    with pytest.raises(Crash):
        approve(world, code)
    world.restart()
    world.tick(12)
    assert (kettle.boiled, fate(world, code)) == ([], "in_doubt")
    assert told(world).count("1.5 litres") == 2


def test_it_is_not_done_once_its_task_is_gone(world, kettle, code):
    world.calendar.delete(world.run("Job").event_id)
    approve(world, code)
    assert (kettle.boiled, fate(world, code)) == ([], "failed")


@pytest.fixture
def held_call(world, kettle):
    world.services.toolsets["memory"] += [replace(each, needs_approval=True) for each in tools_of(kettle)]
    play(world, call("boil", litres=2), "I asked.", description="notify: no\nMake tea for Bo.")
    assert last(world).results[-1].startswith("Held")
    return question(world)[1]


def test_a_follow_up_run_makes_the_approved_call_once_and_finishes_the_work(world, kettle, held_call):
    assert kettle.boiled == []
    assert '"litres": 2' in told(world)
    world.claude.script = steps(call("boil", litres=2), "Tea is ready.")
    approve(world, held_call, ticks=3)
    assert kettle.boiled == [2]
    assert "Make tea for Bo." in last(world).prompt
    assert "Boiled 2 litres." in last(world).prompt
    assert "Tea is ready." in told(world)


def test_an_approval_covers_no_other_arguments(world, kettle, held_call):
    world.claude.script = steps(call("boil", litres=9), "Asked again.")
    approve(world, held_call, ticks=3)
    assert kettle.boiled == [2]
    assert len(world.services.approvals.held()) == 1


def test_dragging_the_follow_up_does_not_make_the_call_again(world, kettle, held_call):
    world.claude.script = steps("Tea is ready.")
    approve(world, held_call, ticks=3)
    world.calendar.edit(world.run("Approved: Job").event_id, start=world.later(minutes=1))
    world.tick(3)
    assert kettle.boiled == [2]
    assert "another run has dealt with that call" in last(world).prompt


def test_an_approved_call_that_fails_is_reported_whatever_the_clone_says(world, kettle, held_call):
    kettle.trouble, world.claude.script = [InputError("It is empty.")], steps("Tea is ready.")
    approve(world, held_call, ticks=3)
    assert (fate(world, held_call), told(world).count('"litres": 2')) == ("failed", 2)
    assert "it was not done: call the tool boil. The cause: It is empty." in told(world)
