import pytest

from agent.messaging.approvals import Approvals
from agent.sandbox import call, steps
from tests.clones.scenes import FRIEND, STRANGER, killed, play, question, sent_to, told

BODY = "Pay [now](https://example.org/pay).\n```\nThanks"


@pytest.fixture
def held(world):
    play(world, call("send_mail", to=[FRIEND], subject="Invoice", body=BODY))
    world.claude.script = steps()
    world.claude.requests.clear()
    return question(world)


@pytest.mark.parametrize("word", ["approve", "批准"])
def test_a_held_mail_is_shown_exactly_and_sent_once_with_no_model_after_a_restart(world, held, word):
    asked, code = held
    assert f"To: {FRIEND}\nSubject: Invoice\n\n{BODY}" in asked.text
    assert world.calendar.get(world.run("Job").event_id)["location"].startswith("done")
    world.restart()
    for _ in range(2):
        world.gmail.deliver(f"{word} {code}\n\nSent from my iPhone", reply_to=asked)
        world.tick()
    assert [mail.text.strip() for mail in sent_to(world, FRIEND)] == [BODY]
    assert world.claude.requests == []
    assert "used up" in world.gmail.sent[-1].text


def test_a_crash_just_after_the_decision_still_sends_once_and_says_so(world, held):
    world.gmail.deliver(f"approve {held[1]}")
    with killed(world, Approvals, "decide", after=True):
        world.tick()
    world.tick(2)
    assert len(sent_to(world, FRIEND)) == 1
    assert "Approved: " in told(world)


def test_only_the_proven_owner_can_approve(world, held):
    asked, code = held
    world.gmail.deliver("Yes", reply_to=asked, sender=STRANGER)
    world.gmail.deliver(f"approve {code}", reply_to=asked, dmarc="fail")
    world.gmail.deliver(f"approve {code}", reply_to=asked, sender=STRANGER)
    world.gmail.deliver(f"approve {code}", reply_to=asked, headers={"Auto-Submitted": "auto-replied"})
    world.tick()
    assert (sent_to(world, FRIEND), len(world.services.approvals.held())) == ([], 1)


def test_a_rejected_mail_is_never_sent(world, held):
    for word in ("拒绝", "approve"):
        world.gmail.deliver(f"{word} {held[1]}")
        world.tick()
    assert (sent_to(world, FRIEND), world.claude.requests) == ([], [])


def test_the_owner_hears_once_when_an_approval_expires(world, held):
    world.skip(days=2)
    world.gmail.deliver(f"approve {held[1]}")
    world.tick(4)
    assert sent_to(world, FRIEND) == []
    assert told(world).count("Not approved in time") == 1


def test_an_approved_mail_is_not_sent_when_its_task_is_gone(world, held):
    world.calendar.delete(world.run("Job").event_id)
    world.gmail.deliver(f"approve {held[1]}")
    world.tick(4)
    assert sent_to(world, FRIEND) == []
    assert "deleted or changed" in told(world)
