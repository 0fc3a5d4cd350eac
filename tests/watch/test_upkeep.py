"""A step that runs only when it is due must not fail in silence."""

from unittest.mock import patch

from agent.messaging.quiet_hours import QuietHours
from agent.pipeline.waits import WaitKeeper
from agent.sandbox import call
from tests.clones.scenes import play, told


def faults_after(world, ticks):
    world.expected_errors.add("KeyError")
    watcher = world.services.new_watcher()
    for _ in range(ticks):
        world.tick()
        watcher.check()
    return [check.name for check in world.services.status.health().faults]


def test_a_wait_that_cannot_be_kept_is_red_until_it_can(world):
    play(world, call("ask_owner", question="Blue or green?"), description="")
    with patch.object(WaitKeeper, "_keep", side_effect=KeyError):
        assert faults_after(world, 8) == ["waits"]
    assert faults_after(world, 1) == []


def test_messages_that_quiet_hours_cannot_release_are_red_and_it_clears_with_none_left(world):
    world.configure(owner={"quiet_hours": "10:00-10:03"})
    play(world, "The result.", description="")
    with patch.object(QuietHours, "release", side_effect=KeyError):
        assert faults_after(world, 11) == ["quiet"]
    world.services.quiet_hours.release()
    assert faults_after(world, 2) == []
    assert "The result." in told(world)
