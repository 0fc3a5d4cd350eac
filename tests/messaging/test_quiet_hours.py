from datetime import time

import pytest

from agent.core.settings.hours import is_within
from agent.core.settings.owner import Owner
from agent.sandbox import call, steps
from tests.clones.scenes import told


@pytest.fixture
def night(world):
    """23:00."""
    world.configure(owner={"quiet_hours": "22:00-08:00"})
    world.skip(hours=13)
    return world


def morning(world):
    world.now = world.now.replace(hour=0, minute=0, day=6) - world.settings.tick
    world.tick()


def test_results_and_digests_wait_through_a_restart_and_arrive_as_one_message(night):
    night.claude.script = lambda request: "First result" if "Alpha" in request.prompt else "Second result"
    alpha = night.task("Alpha")
    night.task("Beta")
    night.task("Broken", "late: soonish")
    watcher = night.services.new_watcher()
    for _ in range(8):
        night.tick()
        watcher.check()
    assert night.gmail.sent == []
    assert night.run("Alpha").outcome == "done"
    assert night.services.outgoing.open_since() is None  # which health would take for a stuck outbox
    night.calendar.delete(alpha["id"])
    night.restart()
    morning(night)
    night.tick(2)
    (mail,) = night.gmail.sent
    assert all(words in mail.text for words in ("First result", "Second result", "Broken"))


def test_a_wipe_names_the_messages_that_were_waiting_and_none_that_had_gone(night):
    night.task("Sent yesterday")
    night.tick()
    morning(night)
    night.skip(hours=15)
    night.task("Compare installers")
    night.tick()
    night.gmail.sent.clear()
    night.wipe()
    night.tick(3)
    night.skip(hours=9)
    night.tick()
    assert "quiet hours, and Redis lost them" in told(night)
    assert ("Compare installers" in told(night), "Sent yesterday" in told(night)) == (True, False)


def test_answers_reminders_and_alerts_do_not_wait(night):
    night.claude.script = steps("An answer")
    night.gmail.deliver("Are you up?")
    night.task("Pills", "say: A reminder")
    night.tick()
    night.services.outbox.send_or_drop(night.services.notifier.compose("alert:1", "Trouble", "An alert"))
    assert all(words in told(night) for words in ("An answer", "A reminder", "An alert"))


def test_a_tasks_question_waits_and_can_still_be_answered(night):
    night.claude.script = lambda request: (
        call("ask_owner", question="Which?") if "Asks" in request.prompt and not request.turn else "Fine"
    )
    night.task("Asks")
    night.task("Tells")
    night.tick()
    assert night.gmail.sent == []
    morning(night)
    night.gmail.deliver("That one", reply_to=next(mail for mail in night.gmail.sent if "Which?" in mail.text))
    night.tick()
    assert night.run("Asks").outcome == "done"


@pytest.mark.parametrize(
    ("written", "quiet", "awake"),
    [("22:00-08:00", [22, 0, 7], [8, 21]), ("１3：00 – 15:00", [13, 14], [12, 15]), ("none", [], [0, 12])],
)
def test_quiet_hours_are_read_as_people_write_them(written, quiet, awake):
    hours = Owner(quiet_hours=written).quiet_hours
    assert [hour for hour in quiet + awake if is_within(hours, time(hour))] == quiet


def test_a_question_that_was_answered_on_the_page_in_the_night_is_not_sent_in_the_morning(night):
    night.claude.script = steps(call("ask_owner", question="Which?"), "Done so.")
    night.task("Asks")
    night.tick()
    night.services.conversation.post("That one", thread=f"answer:{night.services.waits.questions()[0].key}")
    night.tick()
    assert "Done so." in told(night)  # the owner is awake
    morning(night)
    assert "Which?" not in told(night)


def test_a_request_for_approval_waits_only_if_it_comes_from_the_background(night):
    night.claude.script = steps(call("send_mail", to=["ada@example.net"], subject="Hi", body="Hello"))
    night.task("Background", "notify: no")
    night.gmail.deliver("Write to Ada", subject="Asked")
    night.tick(2)
    assert ("Asked" in told(night), "Background" in told(night)) == (True, False)
    morning(night)
    assert "Background" in told(night)
