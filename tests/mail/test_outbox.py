from datetime import date

import pytest

from agent.core.channel import OutgoingMessage
from agent.sandbox import call, calls, steps
from tests.clones.scenes import FRIEND, OWNER, last, play, sent_to, told


def mail_to(address, body="Hello", subject="News"):
    return call("send_mail", to=[address], subject=subject, body=body)


@pytest.mark.parametrize("step", ["gmail.drafts.create", "gmail.drafts.send"])
@pytest.mark.parametrize("done", [True, False])
def test_a_lost_answer_from_gmail_still_sends_one_mail(world, step, done):
    fault = world.sandbox.drop(step, after=done)
    world.gmail.deliver("Hello")
    world.tick(3)
    assert (fault.hits, len(world.gmail.sent), len(world.claude.requests)) == (1, 1, 1)
    assert world.services.outgoing.open() == []


def test_a_draft_that_someone_deletes_is_reported_and_not_sent_again(world):
    world.configure(mail={"trusted": [FRIEND]})
    world.sandbox.drop("gmail.drafts.send", after=False)
    play(world, mail_to(FRIEND))
    world.gmail.delete(world.gmail.drafts[0].id)
    world.tick(7)
    assert sent_to(world, FRIEND) == []
    assert "may not have been sent" in told(world)


def test_a_mail_that_gmail_refuses_is_reported_and_the_model_is_not_run_again(world):
    world.sandbox.fail("gmail.drafts.send", 400, times=1, message="Invalid To header")
    world.claude.script = steps("The answer.")
    world.gmail.deliver("Hello")
    world.tick(4)
    assert (len(world.claude.requests), world.gmail.drafts) == (1, [])
    assert "was not sent" in told(world)
    assert "The answer." in told(world)


def test_a_delayed_mail_is_dropped_when_its_task_is_deleted(world):
    world.configure(mail={"trusted": [FRIEND]})
    outage = world.sandbox.fail("gmail.drafts.send")
    world.calendar.delete(play(world, mail_to(FRIEND)).event_id)
    outage.clear()
    world.tick(4)
    assert sent_to(world, FRIEND) == []
    assert "deleted or changed" in told(world)


@pytest.mark.parametrize(
    ("look", "went"), [("calendar.events.get", False), ("gmail.drafts.get", True), ("gmail.messages.list", True)]
)
def test_a_refused_look_is_not_taken_for_a_refused_mail(world, look, went):
    world.configure(mail={"trusted": [FRIEND]})
    world.sandbox.drop("gmail.drafts.send", after=went)
    world.stopped.add("post")
    play(world, mail_to(FRIEND))
    world.stopped.clear()
    refusal = world.sandbox.fail(look, 400)
    world.tick(2)
    refusal.clear()
    world.tick(4)
    assert refusal.hits
    assert (len(sent_to(world, FRIEND)), world.services.outgoing.open()) == (1, [])
    assert "not sent" not in told(world)


def test_no_letter_stays_queued_for_ever_because_it_cannot_be_composed(world):
    world.services.outgoing.add(
        OutgoingMessage(key="a", to=("王@example.org",), subject="Hi", body="Hi", created=world.now)
    )
    world.services.notifier.send("b", "Long", "word " * 50_000)
    world.tick()
    assert [world.services.outgoing.get(key).state for key in "ab"] == ["refused", "sent"]


def test_a_line_break_never_becomes_a_header(world):
    play(world, mail_to(f"{OWNER}\nBcc: {FRIEND}"), mail_to(OWNER, subject=f"Hi\r\nBcc: {FRIEND}"))
    assert world.claude.requests[1].errors
    assert [(mail.to, mail.header("Bcc")) for mail in world.gmail.sent] == [([OWNER], "")]


def test_six_rewordings_meet_the_cap_and_no_last_words_follow(world):
    play(world, *(mail_to(OWNER, f"Take {number}") for number in range(6)), description="")
    assert len(world.gmail.sent) == 3
    assert "3 times at most" in last(world).errors[0]


def test_a_run_sends_ten_mails_at_most(world):
    friends = [f"friend{number}@example.org" for number in range(11)]
    world.configure(mail={"trusted": friends})
    play(world, calls(*(("send_mail", {"to": [each], "subject": "Hi", "body": "Hi"}) for each in friends)))
    assert (len(world.gmail.sent), len(last(world).errors)) == (10, 1)


def test_past_the_daily_cap_answers_come_in_an_hourly_digest(world):
    world.configure(mail={"daily_cap": 1})
    for number in range(4):
        play(world, f"Result {number}", title=f"Job {number}", description="")
        world.tick(2)
    assert len(world.gmail.sent) == 2
    world.skip(hours=1)
    world.tick()
    assert len(world.gmail.sent) == 3
    assert all(f"Result {number}" in told(world) for number in range(4))


def test_failures_come_together_in_one_mail(world):
    world.claude.script = steps(call("give_up", reason="No way."))
    for title in ("First", "Second"):
        world.task(title, "notify: no")
    world.tick(4)
    (digest,) = world.gmail.sent
    assert digest.text.count("No way.") == 2


@pytest.mark.parametrize(
    ("language", "headings"), [("en", ("Done (1)", "Failed (1)")), ("zh", ("已完成 (1)", "失败 (1)"))]
)
def test_the_evening_mail_tells_the_day_its_cost_and_the_plan_once(world, language, headings):
    world.configure(owner={"language": language})
    play(world, "Fine.", title="<b>Good</b>")
    play(world, call("give_up", reason="No."), title="Bad")
    world.gmail.deliver("resume")
    world.tick()
    event = world.calendar.add("Tomorrow's [work]", world.later(days=1))
    for day in (6, 6, 7):
        world.skip(seconds=1)
        world.services.evening_message.send(date(2027, 1, day))
        world.drain()
    first, second = (mail for mail in world.gmail.sent if "2027-01-0" in mail.subject)
    assert all(words in first.html for words in (*headings, "&lt;b&gt;Good", "$0.0", "Tomorrow's [work]</a>"))
    assert event["htmlLink"] in first.text
    assert "Bad" not in second.text


def test_the_evening_mail_can_be_turned_off(world):
    world.configure(plan={"evening_mail": False})
    world.services.evening_message.send(date(2027, 1, 6))
    world.drain()
    assert world.gmail.sent == []
