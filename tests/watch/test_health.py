import json
import shutil
import signal
from types import SimpleNamespace

import pytest

from agent.core.errors import SignedOut
from agent.sandbox import call
from agent.store.vitals import Trouble
from agent.text.catalog import verbatim
from agent.watch.lines import Check
from agent.wiring import Services

TASKS = [{"start": f"2{hour}:30", "minutes": 5, "title": f"Task {hour}", "description": ""} for hour in range(1, 4)]


def planner(request):
    return call("plan_tasks", tasks=TASKS) if "plan_tasks" in request.tools and not request.turn else "Done."


def turn_on_planning(watched):
    watched.configure(plan={"enabled": True, "min_events": 3})
    watched.world.claude.script = planner


def test_a_morrow_that_never_ran_is_not_healthy(new_world):
    health = new_world.services.status.health()
    assert (health.healthy, health.state) == (False, "trouble")


@pytest.mark.parametrize(
    ("stopped", "fault"),
    [("tick", "tick"), ("calendar", "calendar"), ("inbox", "inbox"), ("chain", "chain"), ("pulse", "clones")],
)
def test_a_dead_part_is_red_after_three_ticks_and_says_what_to_do(watched, stopped, fault):
    watched.world.stopped.add(stopped)
    assert watched.tick(3) == {"healthy"}
    watched.tick()
    assert watched.faults == [fault]
    assert "Restart" in watched.look().faults[0].fix


def test_the_phone_sense_counts_only_while_the_phone_is_set_up(watched):
    watched.configure(phone={"token": "a-dummy-phone-token"})
    assert watched.tick() == {"healthy"}
    watched.world.stopped.add("phone")
    watched.tick(4)
    assert watched.faults == ["phone"]
    watched.configure(phone={"token": ""})
    assert watched.faults == []


def test_yesterdays_success_does_not_count_after_being_down(watched):
    world = watched.world
    world.calendar.add("Slept through", world.later(hours=1))
    world.skip(hours=6)
    assert watched.faults == ["tick"]
    world.boot()
    assert world.outcomes("task:") == ["missed"]
    assert watched.faults == []


def test_a_run_that_no_worker_takes_is_overdue_and_its_title_stays_private(watched):
    watched.world.stopped.add("clone")
    watched.world.task("Call the oncologist")
    assert watched.tick(4) == {"healthy"}
    watched.tick()
    assert watched.faults == ["runs"]
    public = json.dumps(watched.look().public())
    assert watched.world.runs()[0].id in public
    assert "oncologist" not in public


def test_runs_behind_a_long_one_and_a_crashed_run_waiting_out_its_lease_are_no_fault(watched):
    watched.configure(loop={"lease_seconds": 600}, clones={"slots": 3})
    world = watched.world
    world.stopped.add("clone")
    world.task("First")
    world.task("Second")
    watched.tick()
    assert world.services.ledger.take_if(world.run("First").id, lambda run, leases: True)
    world.stopped.clear()
    assert watched.tick(9) == {"healthy"}
    assert world.outcomes() == [None, None]
    world.skip(minutes=1, seconds=30)
    assert watched.look().healthy
    assert watched.tick() == {"healthy"}
    assert world.outcomes() == ["done", "done"]


def test_a_pause_is_said_as_such_and_the_senses_still_count(watched):
    world = watched.world
    world.services.pause.start(None)
    turn_on_planning(watched)
    world.task("Later")
    assert watched.tick(6) == {"paused"}
    world.stopped.add("inbox")
    watched.tick(4)
    assert watched.faults == ["inbox"]
    world.stopped.clear()
    watched.tick()
    world.services.pause.end()
    world.services.enqueue("tick", "")
    assert watched.look().state == "healthy"
    assert watched.tick(2) == {"healthy"}


def test_a_plan_that_waits_for_the_budget_is_no_fault(watched):
    watched.configure(budget={"daily_usd": 0})
    turn_on_planning(watched)
    assert watched.tick(12) == {"out of budget"}
    assert watched.world.outcomes("plan:") == [None]
    assert watched.titles == []


@pytest.mark.parametrize("hours", [12, 15, 16])  # 22:00, 01:00 and 02:00
def test_a_fresh_install_outside_or_at_the_start_of_the_window_is_no_fault(unstarted, hours):
    unstarted.world.skip(hours=hours)
    turn_on_planning(unstarted)
    assert unstarted.look().state == "starting"
    unstarted.world.boot()
    assert unstarted.tick(5) == {"healthy"}


def test_a_long_backfill_is_no_fault(watched):
    watched.configure(loop={"lease_seconds": 7200})
    turn_on_planning(watched)
    world = watched.world
    world.stopped.add("clone")
    watched.tick()
    assert world.services.ledger.take_if("plan:2027-01-05:backfill", lambda run, leases: True)
    world.skip(minutes=40)
    assert watched.tick(5) == {"healthy"}


def test_tomorrows_plan_is_due_half_an_hour_after_its_time(watched):
    turn_on_planning(watched)
    world = watched.world
    watched.tick()
    world.claude.script = lambda request: call("give_up", reason="No.")
    world.skip(hours=10, minutes=42)
    watched.tick()
    world.skip(minutes=28)
    assert watched.tick() == {"healthy"}
    watched.tick()
    assert watched.faults == ["plan"]
    assert "morrow plan 2027-01-06" in watched.look().faults[0].fix
    world.claude.script = planner
    world.skip(minutes=30)
    watched.tick()
    assert watched.faults == []


def test_a_day_that_the_chain_check_never_sees_to_is_red(watched, monkeypatch):
    watched.world.expected_errors.add("ZeroDivisionError")
    monkeypatch.setattr("agent.pipeline.chain.ChainSense._backfill_if_short", lambda *arguments: 1 / 0)
    turn_on_planning(watched)
    watched.tick(5)
    assert watched.faults == ["plan"]


def test_an_outage_of_the_model_is_red_until_long_after_a_run_last_wanted_it(watched):
    world = watched.world
    world.sandbox.fail("claude", 503)
    world.task("Think", "late: 10m")
    watched.tick(14)
    assert (world.outcomes(), watched.faults) == (["missed"], ["model"])
    world.skip(hours=1)
    watched.tick()
    assert watched.faults == []


def test_mail_that_cannot_be_sent_is_red(watched):
    watched.world.sandbox.fail("gmail.drafts", 503, retry_after=30)
    watched.world.services.notifier.send("key", "Hello", "Hello")
    watched.tick(7)
    assert watched.faults == ["outbox"]


def test_a_run_that_is_never_settled_is_red(watched):
    watched.world.stopped.add("settle")
    watched.world.task("Think")
    watched.tick(7)
    assert watched.faults == ["settle"]


def test_a_nearly_full_disk_is_red_in_the_owners_language(watched, monkeypatch):
    watched.configure(owner={"language": "zh"})
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=5_000_000))
    assert [check.detail for check in watched.look().faults] == ["磁盘仅剩 5 MB。"]


def test_a_damaged_state_file_is_named_to_the_owner_alone(watched):
    (watched.world.home / "state.json").write_text("{")
    health = watched.look()
    assert str(watched.world.home) in health.faults[0].cause
    assert str(watched.world.home) not in json.dumps(health.public())


def test_a_frozen_redis_is_red_and_raises_nothing(watched):
    watched.world.redis.process.send_signal(signal.SIGSTOP)
    try:
        assert watched.faults == ["redis"]
    finally:
        watched.world.redis.process.send_signal(signal.SIGCONT)


def test_an_added_check_is_a_line_of_health_and_one_that_crashes_is_red(watched, monkeypatch):
    checks = {"tides": lambda now: Check("tides", True, "In."), "moon": lambda now: 1 / 0, "off": lambda now: None}
    monkeypatch.setattr(Services, "extra_checks", lambda self: checks)
    watched.configure()
    assert [(check.name, check.ok) for check in watched.look().checks[-2:]] == [("tides", True), ("moon", False)]


def test_a_refused_password_is_a_line_with_its_vendors_next_step(watched):
    refusal = SignedOut("The server", "401", account="caldav", fix=verbatim("Set caldav.password."))
    watched.world.services.vitals.failed("calendar", Trouble.of(refusal))
    assert [(check.name, check.fix) for check in watched.look().faults] == [("caldav", "Set caldav.password.")]
    watched.tick()
    assert watched.faults == []
