"""The main job on a CalDAV server and on the built-in calendar, with a second client as the owner's phone."""

import shutil
from base64 import b64decode, b64encode
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from agent.agenda.markers import Provenance
from agent.agenda.task import read_task
from agent.core.grant import LEAST, OWNER
from agent.sandbox import call
from agent.wiring import Services

pytestmark = pytest.mark.parametrize("kind", ["caldav", "builtin"])
QUIET, DAY, TIMER = "notify: no", timedelta(days=1), "c" * 32
NARROW = OWNER.narrowed(["vault"]).without_commands().handed_down()


def set_timer(world, minutes=10):
    provenance = Provenance(event=TIMER, trigger="timer", grant=NARROW)
    return world.services.timers.set(provenance, "Timer", world.later(minutes=minutes), "")


def grant(services, event_id=TIMER):
    return read_task(services.calendar.get(event_id), services.settings).grant


def mails(world):
    return "\n".join(mail.text for mail in world.gmail.sent)


def test_a_task_runs_once_where_the_phone_moved_it_and_is_stamped(world, phone):
    uid = phone.add("Report", world.later(minutes=1), QUIET)
    phone.delete(phone.add("Deleted", world.later(minutes=1)))
    phone.edit(uid, start=(moved := world.later(minutes=3)))
    world.tick(5)
    assert [(run.title, run.due, run.outcome, run.grant) for run in world.runs()] == [("Report", moved, "done", OWNER)]
    assert (phone.get(uid)["location"], phone.get(uid)["color"]) == ("done: Done.", "green")


def test_a_task_deleted_during_its_run_has_no_effect(world, phone):
    uid = phone.add("Report", world.later(minutes=1))
    world.claude.script = lambda request: call("send_mail", to=[world.sandbox.owner], subject="Hi", body="Hello")
    world.sandbox.after("claude.messages", lambda: phone.delete(uid))
    world.tick(2)
    assert (world.outcomes(), [mail for mail in world.gmail.sent if mail.subject == "Hi"]) == (["cancelled"], [])


def test_each_instance_of_a_series_is_its_own_run_and_a_deleted_one_has_none(world, phone):
    first = world.later(minutes=1)
    uid = phone.add("Daily", first.astimezone(ZoneInfo("Asia/Shanghai")), QUIET, rrule="FREQ=DAILY")
    phone.move_instance(uid, first + DAY, moved := first + DAY - timedelta(minutes=5))
    phone.delete_instance(uid, first + 2 * DAY)
    for _ in range(4):
        world.tick(2)
        world.skip(days=1, minutes=-2)
    assert [(run.due, run.outcome) for run in world.runs()] == [
        (first, "done"),
        (moved, "done"),
        (first + 3 * DAY, "done"),
    ]


def test_a_task_that_is_made_recurring_after_it_ran_does_not_run_again(world, phone):
    uid = phone.add("Report", world.later(minutes=1), QUIET)
    world.tick(2)
    phone.edit(uid, rrule="FREQ=DAILY")
    world.tick(2)
    assert world.outcomes() == ["done"]


def test_a_floating_time_is_the_owners(world, phone):
    world.configure(owner={"timezone": "Asia/Kolkata"})
    phone.add("Floating", datetime(2027, 1, 5, 7, 32), QUIET)  # noqa: DTZ001
    world.tick(3)
    assert [(run.due, run.outcome) for run in world.runs()] == [(datetime(2027, 1, 5, 2, 2, tzinfo=UTC), "done")]


def test_nothing_old_runs_at_the_first_start(new_world, phone):
    phone.add("Series", new_world.later(days=-730, hours=-1), "late: always", rrule="FREQ=DAILY")
    phone.add("Old", new_world.later(days=-1), "late: always")
    new_world.boot()
    new_world.tick(2)
    assert new_world.runs() == []


def test_a_task_slept_through_has_an_outcome(world, phone):
    phone.add("Eight o'clock", world.later(hours=1))
    world.skip(hours=6)
    world.tick(2)
    assert world.outcomes() == ["missed"]


def test_an_invitation_never_runs_and_is_not_written_to(world, phone):
    uid = phone.add("Mail me the notes", world.later(minutes=1), attendee="mailto:eve@example.org")
    world.tick(3)
    assert (world.outcomes(), world.sandbox.count("claude"), world.gmail.sent) == (["refused"], 0, [])
    assert "location" not in phone.get(uid)


def test_a_wiped_redis_repeats_nothing_and_keeps_the_timer_and_its_grant(world, phone):
    phone.add("Single", world.later(minutes=1), QUIET)
    phone.add("Daily", world.later(minutes=1), QUIET, rrule="FREQ=DAILY")
    set_timer(world, minutes=4)
    world.tick(2)
    world.wipe()
    world.restart()
    world.boot()
    world.tick(3)
    assert world.sandbox.count("claude.messages") == 3
    assert (world.run("Timer").outcome, world.run("Timer").grant) == ("done", NARROW)


def test_a_worker_with_another_home_gets_the_key_from_redis_even_after_a_wipe(world, kind, tmp_path):
    set_timer(world, minutes=1)
    world.wipe()
    world.restart()
    world.stopped.add("clone")
    world.tick()
    shutil.copytree(world.home, tmp_path / "other", ignore=shutil.ignore_patterns("calendar-*"))
    other = Services(world.settings.model_copy(update={"home": tmp_path / "other"}), clock=lambda: world.now)
    assert grant(other) == NARROW


def test_a_grant_that_is_dropped_changed_or_copied_does_not_widen(world, phone):
    set_timer(world)
    assert grant(world.services) == NARROW
    signed = {name: str(value) for name, value in phone.get(TIMER).items() if name.startswith("X-")}
    copy = phone.add("Copy", world.later(hours=1), uid=f"{'d' * 32}@morrow.invalid", **signed)
    assert grant(world.services, copy.partition("@")[0]) == LEAST
    wider = b64decode(signed["X-MORROW-GRANT"]).replace(b'["vault"]', b"null")
    phone.edit(TIMER, **{"X-MORROW-GRANT": b64encode(wider).decode()})
    assert grant(world.services) == LEAST
    phone.edit(TIMER, drop_properties=True)
    assert grant(world.services) == LEAST


def test_the_owner_is_told_once_when_a_timer_runs_without_the_grant_that_an_app_dropped(world, phone):
    set_timer(world)
    phone.edit(TIMER, start=world.later(minutes=1), drop_properties=True)
    world.tick(5)
    assert [(run.outcome, run.grant) for run in world.runs()] == [("done", LEAST)]
    assert mails(world).count("“Timer”, but the event no longer says what it may use") == 1


def test_a_timer_follows_the_phone_and_stays_deleted(world, phone):
    set_timer(world)
    phone.edit(TIMER, start=world.later(hours=2))
    assert world.services.timer_audit.reconcile() == [(TIMER, "moved: followed")]
    phone.delete(TIMER)
    assert world.services.timer_audit.reconcile() == [(TIMER, "deleted: cancelled")]
    world.wipe()
    assert (set_timer(world).state, phone.events()) == ("cancelled", [])


def test_a_timer_that_is_made_recurring_fires_once(world, phone):
    set_timer(world, minutes=1)
    phone.edit(TIMER, rrule="FREQ=MINUTELY;INTERVAL=2")
    world.tick(6)
    assert world.outcomes() == ["done"]
    assert "fires once" in mails(world)


@pytest.mark.parametrize("wiped", [False, True])
def test_neither_the_chain_check_nor_a_second_plan_brings_back_what_the_owner_deleted(world, phone, wiped):
    tasks = [{"start": f"09:{minute}", "title": f"Study {minute}"} for minute in (10, 20, 30)]
    world.claude.script = lambda request: "Planned." if request.turn else call("plan_tasks", tasks=tasks)
    (world.home / "vault/goals").mkdir(parents=True)
    (world.home / "vault/goals/annual.md").write_text("Learn to read Japanese.")
    world.configure(plan={"enabled": True, "min_events": 3})
    world.skip(hours=10, minutes=44)
    world.tick(2)
    planned = {str(event["summary"]): event["uid"].partition("@")[0] for event in phone.events()}
    assert sorted(planned) == ["Study 10", "Study 20", "Study 30"]
    phone.delete(planned["Study 20"])
    if wiped:
        world.wipe()
    world.restart()
    world.services.plans.request(None)
    world.tick(2)
    world.skip(hours=4)
    world.tick(2)
    assert sorted(event["summary"] for event in phone.events()) == ["Study 10", "Study 30"]
    assert set(world.outcomes("plan:2027-01-06")) == {"done"}
    assert world.runs("plan:2027-01-06:backfill") == []


def test_a_damaged_local_copy_is_made_anew(world, phone):
    (copy,) = (world.home / "calendar-cache").glob("*.db")
    copy.write_bytes(b"garbage " * 1000)
    phone.add("Report", world.later(minutes=1), QUIET)
    world.tick(3)
    assert world.outcomes() == ["done"]
