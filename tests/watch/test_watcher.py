import json

import pytest
from typer.testing import CliRunner

from agent.cli.main import app
from agent.pipeline.control import pause
from agent.runs.status import health_of

TOLD_AND_RECOVERED = ["Morrow needs you", "Morrow has recovered"]


def red(health):
    return {check.name for check in health.faults}


def test_a_healthy_day_raises_no_alert_and_pings_every_tick(watched):
    watched.world.task("Water the plants")
    before = watched.pings
    assert watched.minutes(20).state == "healthy"
    assert (watched.alerts, watched.pings - before) == ([], 20)


def test_when_only_beat_stops_the_owner_hears_within_five_minutes_and_once(watched):
    assert red(watched.minutes(4, ticking=False)) == {"tick"}
    pings = watched.pings
    watched.minutes(1, ticking=False)
    assert watched.titles == ["Morrow needs you"]
    watched.restart()
    watched.minutes(30, ticking=False)
    assert (watched.titles, watched.pings) == (["Morrow needs you"], pings)
    assert watched.minutes(5).healthy
    assert watched.titles == TOLD_AND_RECOVERED
    assert [mail.subject for mail in watched.world.gmail.sent] == TOLD_AND_RECOVERED


def test_long_trouble_gets_a_rare_reminder(watched):
    watched.minutes(5, ticking=False)
    watched.world.skip(hours=12)
    watched.minutes(3, ticking=False)
    assert watched.titles == ["Morrow needs you", "Morrow still needs you"]


def test_a_clones_worker_that_takes_nothing_is_red_even_with_no_work(watched):
    watched.world.stopped |= {"clone", "pulse"}
    assert red(watched.minutes(4)) == {"clones"}
    watched.world.task("A private title")
    health = watched.minutes(6)
    assert red(health) == {"clones", "runs"}
    assert "private" not in json.dumps(health.public())
    watched.world.stopped.clear()
    watched.minutes(5)
    assert watched.titles == TOLD_AND_RECOVERED


def test_when_only_gmail_fails_health_names_the_inbox_and_tasks_go_on(watched):
    fault = watched.world.sandbox.fail("gmail", retry_after=1)
    watched.world.task("Think", "notify: no")
    assert red(watched.minutes(60)) == {"inbox"}
    assert watched.world.outcomes() == ["done"]
    fault.clear()
    watched.minutes(5)
    assert watched.titles == TOLD_AND_RECOVERED
    assert [mail.subject for mail in watched.world.gmail.sent] == ["Morrow has recovered"]


def test_a_revoked_token_is_one_alert_that_says_what_to_do(watched):
    watched.world.sandbox.revoke()
    assert "google" in red(watched.minutes(20))
    assert "morrow auth" in watched.alerts[0]["message"]
    watched.world.sandbox.renew()
    assert watched.minutes(10).healthy
    assert watched.titles == TOLD_AND_RECOVERED


@pytest.mark.parametrize(("status", "message"), [(401, "invalid x-api-key"), (400, "Your credit balance is too low")])
def test_calls_that_are_all_refused_back_off_and_raise_one_alert(watched, status, message):
    fault = watched.world.sandbox.fail("claude", status, message=message)
    for number in range(5):
        watched.world.task(f"Task {number}", "late: always")
    assert red(watched.minutes(40)) == {"model"}
    assert fault.hits <= 12
    assert watched.titles == ["Morrow needs you"]


def test_a_blip_of_the_model_is_no_alert(watched):
    watched.world.sandbox.fail("claude", 529, times=2)
    watched.world.task("Think")
    assert watched.minutes(8).healthy
    assert (watched.alerts, watched.world.outcomes()) == ([], ["done"])


def test_a_pause_is_said_and_is_no_fault(watched):
    pause(watched.world.services)
    watched.world.task("Wait")
    health = watched.minutes(10)
    assert (health.healthy, health.state, watched.alerts) == (True, "paused", [])


def test_an_empty_budget_is_said_and_is_no_fault(watched):
    watched.world.configure(budget={"daily_usd": 0})
    watched.restart()
    watched.world.task("Wait")
    health = watched.minutes(10)
    assert (health.healthy, health.state, watched.alerts) == (True, "out of budget", [])


def test_tomorrows_plan_is_due_half_an_hour_after_its_time(world):
    world.configure(plan={"enabled": True, "min_events": 0})
    world.tick()
    world.sandbox.fail("claude", 503)
    world.skip(hours=10, minutes=43)
    world.tick(30)
    assert "plan" not in red(health_of(world.services))
    world.tick(2)
    assert "plan" in red(health_of(world.services))
    world.sandbox.clear_faults()
    world.tick(2)
    assert health_of(world.services).healthy


def test_an_alert_that_a_route_refuses_is_tried_again(watched):
    watched.world.sandbox.fail("hook", 500)
    watched.minutes(7, ticking=False)
    watched.world.sandbox.clear_faults()
    watched.minutes(7, ticking=False)
    assert watched.titles == ["Morrow needs you"]


def test_a_run_that_is_given_up_on_is_an_alert_of_its_own(watched):
    watched.world.services.notices.alert("exhausted:x", "Morrow gave up on a run", "Five attempts.")
    watched.minutes(3)
    assert watched.titles == ["Morrow gave up on a run"]


def test_status_does_not_show_an_old_success(world, monkeypatch):
    monkeypatch.setattr("agent.cli.context.open_services", lambda: world.services)
    good = CliRunner().invoke(app, ["status", "--json"])
    assert (good.exit_code, json.loads(good.stdout)["healthy"]) == (0, True)
    assert any("Nothing outside is watching" in warning for warning in json.loads(good.stdout)["warnings"])
    world.skip(hours=6)
    bad = CliRunner().invoke(app, ["status"])
    assert bad.exit_code == 1
    assert "The minute loop has not worked since 2027-01-05 10:00:00" in bad.stdout
    assert "Restart Morrow" in bad.stdout


def test_alert_test_proves_each_route_without_showing_it(watched):
    assert CliRunner().invoke(app, ["alert", "test"]).exit_code == 0
    assert watched.titles == ["Morrow: a test"]
    watched.world.configure(alerts={"urls": ["nonsense-with-a-secret"]})
    result = CliRunner().invoke(app, ["alert", "test"])
    assert result.exit_code == 1
    assert "Route 1: not an Apprise URL" in result.stdout
    assert "secret" not in result.stdout
