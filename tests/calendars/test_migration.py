"""The built-in calendar's tasks move to a calendar that is connected later."""

from datetime import timedelta

import pytest

from agent.agenda.markers import Provenance
from agent.core.grant import OWNER
from tests.support.calendars import on_calendar

pytestmark = pytest.mark.parametrize("target", ["google", "caldav"])
NARROW, QUIET = OWNER.narrowed(["vault"]).without_commands().handed_down(), "notify: no"


@pytest.fixture
def kind():
    return "builtin"


@pytest.fixture
def connect(world, target, radicale):
    def connect():
        if target == "google":
            del world.sections["google"]["calendar_id"]
            world.configure()
        else:
            with on_calendar(world, "caldav", radicale):
                pass

    return connect


def test_each_task_runs_once_with_its_grant(world, phone, connect):
    start = world.later(minutes=1)
    phone.add("Done before", start, QUIET)
    phone.add("Later", world.later(minutes=10), QUIET)
    series = phone.add("Hourly", start, QUIET, rrule="FREQ=HOURLY;COUNT=4")
    phone.move_instance(series, start + timedelta(hours=1), start + timedelta(minutes=20))
    phone.delete_instance(series, start + timedelta(hours=2))
    provenance = Provenance(event="c" * 32, trigger="timer", grant=NARROW)
    world.services.timers.set(provenance, "Timer", world.later(minutes=15), "")
    world.tick(2)
    connect()
    world.boot()
    for _ in range(13):
        world.skip(minutes=14)
        world.tick()
    assert [(run.title, run.due - start) for run in world.runs("task:") if run.title == "Hourly"] == [
        ("Hourly", timedelta(minutes=minutes)) for minutes in (0, 20, 180)
    ]
    assert world.outcomes("task:") == ["done"] * 6
    assert (world.run("Timer").grant, world.run("Later").grant.commands) == (NARROW, True)
    assert not (world.home / "calendar").exists() and len(list(world.home.glob("calendar-moved-*"))) == 1


def test_a_move_that_is_cut_off_is_finished_and_what_cannot_move_is_named(world, phone, connect, target, radicale):
    for number in range(3):
        phone.add(f"Task {number}", world.later(minutes=20), QUIET)
    (world.home / "calendar/collection-root/owner/morrow/broken.ics").write_text("SUMMARY:Broken task")
    connect()
    fault = world.sandbox.fail("calendar.events.insert", 503, skip=1)
    target == "caldav" and radicale.stop()
    try:
        world.boot()
        world.tick(2)
    finally:
        fault.clear()
        target == "caldav" and radicale.start()
    assert (world.home / "calendar").exists()
    world.tick(20)
    assert sorted(run.title for run in world.runs("task:") if run.outcome == "done") == ["Task 0", "Task 1", "Task 2"]
    assert "“Broken task” could not be moved" in "".join(mail.text for mail in world.gmail.sent)
