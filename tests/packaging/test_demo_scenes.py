"""The demo's scenes and its check, in one process. tests/stack/test_demo.py runs the command itself."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from agent.admin.demo import script
from agent.admin.demo.scenes import SCENES, Demo
from agent.admin.demo.stack import add_sample_data
from agent.admin.demo.verify import missing_results
from agent.sandbox import call


def play(world, respond=script.respond):
    def wait(condition, what):
        for _ in range(20):
            if value := condition():
                return value
            world.tick()
        raise AssertionError(f"gave up waiting for {what}")

    world.configure(**script.settings_at(world.now))
    add_sample_data(world.sandbox, world.home)
    world.claude.script = respond
    world.boot()
    demo = Demo(world.sandbox, world.services, wait, say=lambda line: None)
    for scene in SCENES.values():
        scene(demo)
    return demo


def test_it_is_noon_in_the_demo_at_every_hour():
    moments = [datetime(2028, 2, 29, 0, 59, tzinfo=UTC) + timedelta(hours=hour) for hour in range(24)]
    assert {now.astimezone(ZoneInfo(script.settings_at(now)["owner"]["timezone"])).hour for now in moments} == {12}


def test_the_check_passes_across_new_year_and_fails_when_the_records_lose_something(new_world):
    new_world.now = datetime(2027, 12, 31, 23, 59, 58, tzinfo=UTC)
    demo = play(new_world)
    assert missing_results(demo, scripted=True) == []

    new_world.calendar.delete(demo.planned(demo.tomorrow)[0].id)
    new_world.calendar.edit(demo.dragged[0], location="")
    new_world.calendar.purge(demo.made_by(demo.run_of(demo.added[script.FORGETFUL]))[0]["id"])
    assert set(missing_results(demo, scripted=True)) == {
        "tomorrow's events",
        "each task's outcome on its event",
        "one repaired follow-up",
    }
    new_world.wipe()
    assert {"today's backfill", "one answer to the mail"} <= set(missing_results(demo, scripted=False))


def test_a_model_that_plans_nothing_and_works_alone_passes_only_as_a_real_one(new_world):
    demo = play(new_world, lambda request: "All is well.")
    assert missing_results(demo, scripted=False) == []
    assert {"today's events", "the children's traces", "a timer that stood down"} <= set(
        missing_results(demo, scripted=True)
    )


def test_a_model_that_gives_everything_up_does_not_pass_even_as_a_real_one(new_world):
    demo = play(new_world, lambda request: call("give_up", reason="No."))
    assert "a task that is done" in missing_results(demo, scripted=False)
