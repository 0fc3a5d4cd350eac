import json
import subprocess
import sys
from datetime import UTC, datetime

from typer.testing import CliRunner

from agent.cli.main import app


def morrow(*arguments):
    return CliRunner().invoke(app, arguments)


def test_status_exits_0_while_healthy_and_1_once_the_successes_are_old(new_world):
    new_world.now = datetime.now(UTC)
    new_world.boot()
    result = morrow("status", "--json")
    said = json.loads(result.stdout)
    assert (result.exit_code, said["healthy"], said["state"]) == (0, True, "healthy")
    assert (said["plans"]["tomorrow"]["state"], said["runs"]["owed"], said["spend"]["daily_cap"]) == ("off", 0, 3)
    new_world.configure(loop={"tick_seconds": 0.0001})
    result = morrow("status")
    assert result.exit_code == 1
    assert ["tick", "RED"] in [line.split()[:2] for line in result.stdout.splitlines()]


def test_status_works_with_no_redis_and_imports_nothing_heavy(new_world):
    new_world.configure(redis={"url": f"unix://{new_world.home}/absent"})
    command = [sys.executable, "-X", "importtime", "-m", "agent", "status", "--json"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1
    assert [check["name"] for check in json.loads(result.stdout)["checks"] if not check["ok"]] == ["redis"]
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "redis" in imported
    assert not imported & {"anthropic", "googleapiclient", "apprise", "celery", "requests"}


def test_status_warns_until_something_outside_is_watching(watched):
    def is_warned():
        status = watched.world.services.status.read()
        assert status.health.healthy
        return any("Nothing outside" in warning for warning in status.warnings)

    assert not is_warned()
    watched.configure(heartbeat={"url": ""})
    assert is_warned()
    watched.world.services.vitals.succeeded("watched")
    assert not is_warned()
    watched.world.skip(hours=2)
    watched.tick()
    assert is_warned()


def test_a_status_mail_is_answered_without_the_model(watched):
    watched.world.gmail.deliver("status")
    watched.tick(2)
    (answer,) = watched.world.gmail.sent
    assert "Morrow: healthy" in answer.text
    assert "Spent: $0.00" in answer.text
    assert watched.world.claude.requests == []


def test_alert_test_tries_every_route_and_shows_no_secret(unstarted):
    assert morrow("alert", "test").exit_code == 0
    unstarted.configure(alerts={"urls": ["nonsense://secret", unstarted.route]})
    result = morrow("alert", "test")
    assert result.exit_code == 1
    assert "not an Apprise URL" in result.stdout
    assert "secret" not in result.stdout
    assert unstarted.titles == ["Morrow: a test"] * 2


def test_alert_test_with_no_route_says_where_to_set_one(new_world):
    assert "alerts.urls is empty" in str(morrow("alert", "test").exception)
