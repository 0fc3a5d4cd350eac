from collections import Counter

import pytest

from agent.core.run import CLONE_LANES, MAX_ATTEMPTS
from agent.runs.attempt import Attempt
from agent.sandbox import call, steps
from agent.wiring import Services
from tests.support.world import Crash

QUIET = "notify: no\n"
MAIL = call("send_mail", to=["owner@example.com"], subject="Report", body="All is well.")


def subjects(world):
    return [mail.subject for mail in world.gmail.sent]


def crash_in(world, monkeypatch, method):
    def die(*arguments, **more):
        raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Attempt, method, die)
        world.tick()
    world.restart()


def take(world, title):
    attempt = world.services.attempts.begin(world.run(title).id, CLONE_LANES)
    return attempt and (attempt.run, attempt.lease)


def test_an_event_deleted_while_the_model_thinks_causes_no_effect(world):
    event = world.task("Report")
    world.claude.script = steps(MAIL)
    world.sandbox.after("claude.messages", lambda: world.calendar.delete(event["id"], bare=True))
    world.tick(3)
    assert (world.outcomes(), subjects(world)) == (["cancelled"], [])


def test_an_edit_before_the_first_effect_restarts_the_conversation_however_late_it_is(world):
    event = world.task("Report", "late: 10s\nThe old wording")
    world.claude.script = steps(MAIL)

    def edit():
        world.skip(seconds=20)
        world.calendar.edit(event["id"], description="late: 10s\nThe new wording")

    world.sandbox.after("claude.messages", edit)
    world.tick(2)
    assert (world.outcomes(), subjects(world)) == (["done"], ["Report"])
    assert [("new wording" in each.prompt, each.turn) for each in world.claude.requests] == [
        (False, 0),
        (True, 0),
        (True, 1),
    ]


@pytest.mark.parametrize("change", ["edit", "drag"])
def test_a_change_after_an_effect_stops_the_run_and_its_successor_repeats_nothing(world, change):
    event = world.task("Report")
    edit = {"description": "Shorter"} if change == "edit" else {"start": world.later(minutes=2)}
    world.claude.script = steps(MAIL, call("send_mail", to=["owner@example.com"], subject="More", body="And more."))
    world.sandbox.after("claude.messages", lambda: world.calendar.edit(event["id"], **edit), skip=1)
    world.tick(3)
    assert sorted(world.outcomes()) == ["cancelled", "done"]
    assert subjects(world) == ["Report", "More"]
    assert "owner@example.com: Report" in world.claude.requests[2].prompt


def test_a_wipe_repeats_nothing_and_the_owner_is_told_once(world):
    world.task("Finished")
    world.task("Refused", "model: huge")
    world.tick(4)
    sent = len(world.gmail.sent)
    world.wipe()
    world.tick(5)
    assert len(world.claude.requests) == 1
    assert ["Redis has lost" in mail.text for mail in world.gmail.sent[sent:]] == [True]
    assert world.log().count("Finished") == 1


@pytest.mark.parametrize(("replies", "outcome"), [(0, "done"), (1, "failed")])
def test_a_run_cut_by_a_wipe_starts_again_only_if_it_had_not_acted(world, replies, outcome):
    world.task("Report")
    world.claude.script = steps(MAIL)
    world.sandbox.after("claude.messages", world.wipe, skip=replies)
    world.tick(5)
    assert world.outcomes() == [outcome]
    assert subjects(world).count("Report") == 1
    assert ("had begun to act" in world.gmail.sent[-1].text) == (outcome == "failed")


def test_a_run_killed_twice_after_its_mail_is_finished_by_a_survivor(world, monkeypatch):
    world.task("Report")
    world.claude.script = steps(MAIL)
    crash_in(world, monkeypatch, "record")
    assert take(world, "Report") is None
    crash_in(world, monkeypatch, "record")
    world.tick()
    assert (world.outcomes(), subjects(world)) == (["done"], ["Report"])
    assert [request.turn for request in world.claude.requests] == [0, 1]


def test_a_run_that_kills_every_worker_ends_failed_with_one_alert(world, monkeypatch):
    world.task("Poison")
    for _ in range(MAX_ATTEMPTS):
        crash_in(world, monkeypatch, "check_not_paused")
    world.tick(5)
    assert (world.run("Poison").outcome, world.run("Poison").attempts) == ("failed", MAX_ATTEMPTS)
    alerts = world.services.notices.alerts.open()
    assert [alert.title for alert in alerts if alert.key.startswith("exhausted")] == ["Morrow gave up on a run"]


def test_an_outage_uses_no_attempt(world):
    world.task("Report")
    world.sandbox.fail("claude.messages", 529, times=MAX_ATTEMPTS + 1)
    world.tick(2 * MAX_ATTEMPTS + 3)
    assert (world.run("Report").outcome, world.run("Report").attempts) == ("done", 1)


def test_a_task_held_up_past_late_is_missed_and_says_why(world):
    world.task("Report", "late: 2m")
    world.sandbox.fail("claude.messages", 503)
    world.tick(4)
    assert world.outcomes() == ["missed"]
    assert "Claude" in world.run("Report").error


def test_a_run_that_has_begun_is_never_too_late(world):
    world.task("Report")
    world.claude.script = steps(MAIL)
    world.sandbox.fail("claude.messages", 503, times=1, skip=1)
    world.tick()
    world.skip(hours=5)
    world.tick()
    assert world.outcomes() == ["done"]


def test_a_model_that_never_answers_times_out_and_later_tasks_run(world):
    world.configure(model={"timeout_seconds": 0.3})
    world.sandbox.hang("claude.messages", times=1)
    world.task("Hung", QUIET)
    world.tick()
    assert "no answer in time" in world.run("Hung").waiting
    world.configure(model={"timeout_seconds": 600})
    world.task("Later", QUIET)
    world.tick()
    assert world.outcomes() == ["done", "done"]


def test_a_worker_that_lost_its_lease_does_not_act(world):
    world.task("Report")
    world.claude.script = steps(MAIL)

    def second_worker():
        world.skip(minutes=2)
        Services(world.settings, clock=lambda: world.now).clone_runner.run(world.run("Report").id)

    world.sandbox.after("claude.messages", second_worker)
    world.tick(2)
    assert (world.outcomes(), subjects(world)) == (["done"], ["Report"])
    assert Counter(request.turn for request in world.claude.requests) == {0: 2, 1: 1}


def test_long_tasks_in_every_slot_leave_room_for_the_inbox_and_the_planner(world):
    world.configure(plan={"enabled": True, "at": "10:02", "min_events": 0})
    world.configure(loop={"lease_seconds": 600})
    for number in range(6):
        world.task(f"Long {number}")
    world.stopped = {"clone"}
    world.tick()
    assert sum(take(world, f"Long {number}") is not None for number in range(6)) == world.services.slots - 2
    world.stopped = set()
    world.gmail.deliver("Are you there?")
    world.tick()
    assert (world.outcomes("mail:"), world.outcomes("plan:")) == (["done"], ["done"])
    assert world.outcomes("task:") == [None] * 6


def test_nothing_runs_or_is_missed_during_a_pause(world):
    world.services.pause.start()
    world.task("Brief", "late: 1m")
    world.task("Patient", "late: 1h")
    world.tick(4)
    assert world.outcomes() == [None, None]
    world.services.pause.end()
    world.tick()
    assert (world.run("Brief").outcome, world.run("Patient").outcome) == ("missed", "done")
