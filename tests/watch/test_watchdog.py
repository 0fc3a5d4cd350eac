import json
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from agent.cli.main import app
from agent.sandbox import Sandbox
from agent.watch.watchdog import Watchdog, poll

HALF_A_MINUTE = timedelta(seconds=30)


def told_after(answers, takes=lambda: True):
    """The look at which each alert was taken, and its title."""
    told, answering = [], iter(answers)

    def route(message):
        if taken := takes():
            told.append((number, message.title))
        return taken

    watchdog = Watchdog(lambda: next(answering), {"route": route}, HALF_A_MINUTE, grace=2 * HALF_A_MINUTE)
    for number in range(len(answers)):
        watchdog.check(datetime(2027, 1, 5, tzinfo=UTC) + number * HALF_A_MINUTE)
        watchdog.sender.wait(30)
    return told


def test_it_alerts_once_after_the_grace_and_once_on_recovery():
    assert told_after(["", *["gone"] * 6, "", ""]) == [(3, "Morrow needs you"), (7, "Morrow has recovered")]


def test_trouble_shorter_than_the_grace_is_no_news():
    assert told_after(["gone", "gone", "", "gone", "gone", ""]) == []


def test_an_alert_that_was_not_taken_is_tried_again():
    takes = iter([False, True])
    assert told_after(["gone"] * 6, lambda: next(takes)) == [(3, "Morrow needs you")]


@pytest.mark.parametrize(
    ("status", "body", "verdict"),
    [
        (200, json.dumps({"healthy": True}), ""),
        (200, "<h1>Welcome to nginx</h1>", "Something that is not Morrow's /health answered, with status 200."),
        (
            503,
            json.dumps({"healthy": False, "checks": [{"ok": False, "detail": "No Redis.", "fix": "Go."}]}),
            "No Redis. Go.",
        ),
    ],
)
def test_only_morrows_own_healthy_answer_is_green(status, body, verdict):
    with Sandbox() as sandbox:
        sandbox.pages["/pages/health"] = (status, body, {})
        assert poll(f"{sandbox.url}/pages/health", 30) == verdict


def test_a_server_that_never_answers_is_red():
    with Sandbox() as sandbox:
        sandbox.hang("page")
        assert "answer" in poll(f"{sandbox.url}/pages/health", 0.1)


def test_a_bad_alert_route_is_refused_at_the_start():
    result = CliRunner().invoke(app, ["watchdog", "--url", "http://127.0.0.1:1/health", "--alert", "nonsense"])
    assert "--alert number 1 is not an Apprise URL" in str(result.exception)
