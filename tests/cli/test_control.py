import pytest

from agent.sandbox import call, steps
from tests.support.redis_server import free_port


@pytest.mark.parametrize("words", [("PAUSE", "Status", "resume\n\n-- \nAda"), ("暂停", "状态", "恢复")])
def test_control_words_are_obeyed_and_confirmed_while_claude_is_down(world, words):
    world.sandbox.fail("claude", 529)
    for word, paused in zip(words, (True, True, False), strict=True):
        mail = world.gmail.deliver(word)
        world.tick()
        assert world.services.pause.is_on() is paused
        assert world.gmail.sent[-1].thread_id == world.gmail.get(mail).thread_id
    assert len(world.gmail.sent) == 3 and "paused" in world.gmail.sent[1].text.lower()
    assert world.sandbox.count("claude") == 0


def test_a_forged_pause_is_not_obeyed(world):
    world.gmail.deliver("pause", dmarc="fail")
    world.tick(2)
    assert not world.services.pause.is_on()


def test_a_pause_stops_a_clone_before_its_next_effect(world, morrow):
    world.claude.script = steps(call("send_mail", to=[world.sandbox.owner], subject="Figures", body="42"))
    world.sandbox.before("claude", lambda: world.services.pause.start())
    world.task("Report")
    world.tick(3)
    assert (world.outcomes(), world.gmail.sent) == ([None], [])
    assert morrow("resume").out == "Resumed.\n"
    world.drain()
    assert world.outcomes() == ["done"] and [mail.subject for mail in world.gmail.sent] == ["Figures"]


def test_commands_and_approvals_go_on_in_a_pause(world, morrow):
    world.configure(commands={"touch": "touch touched"})
    world.claude.script = steps(call("send_mail", to=["bo@example.org"], subject="Offer", body="Ten."))
    world.task("Make an offer", "notify: no")
    world.tick()
    morrow("pause")
    (held,) = morrow("approvals", "--json").json
    world.task("Touch", "run: touch")
    world.gmail.deliver(f"approve {held['code']}")
    world.tick(2)
    assert (world.home / "touched").exists()
    assert [mail.subject for mail in world.gmail.sent].count("Offer") == 1


def test_on_resuming_the_missed_share_a_mail_mail_is_answered_and_today_is_planned(world, morrow):
    morrow("pause")
    world.configure(plan={"enabled": True})
    for title in ("Alpha", "Beta"):
        world.task(title)
    world.task("Patient", "late: always\nnotify: no")
    world.gmail.deliver("Two and two?", subject="Sum")
    world.tick()
    world.skip(hours=2)
    world.tick(3)
    assert (world.claude.requests, world.gmail.sent, world.runs("plan:")) == ([], [], [])
    morrow("resume")
    world.tick(4)
    outcomes = {run.title: run.outcome for run in world.runs()}
    assert outcomes == {"Alpha": "missed", "Beta": "missed"} | dict.fromkeys(
        ("Patient", "Sum", "Backfill 2027-01-05"), "done"
    )
    (digest,) = [mail for mail in world.gmail.sent if "Alpha" in mail.text or "Beta" in mail.text]
    assert "Alpha" in digest.text and "Beta" in digest.text
    assert [mail.subject for mail in world.gmail.sent].count("Re: Sum") == 1


@pytest.mark.parametrize(
    ("until", "hours"), [("2h", 2), ("2小时", 2), ("9:00", 23), ("12：00", 2), ("2027-01-06 10:00", 24)]
)
def test_a_pause_ends_by_itself(world, morrow, until, hours):
    assert morrow("pause", "--until", until).code == 0
    world.skip(hours=hours, seconds=-1)
    assert world.services.pause.is_on()
    world.skip(seconds=1)
    assert not world.services.pause.is_on()


@pytest.mark.parametrize(("until", "cause"), [("2027-01-04", "in the past"), ("", "2h"), ("25:00", "time of day")])
def test_an_end_that_cannot_be_used_pauses_nothing(world, morrow, until, cause):
    assert cause in morrow("pause", "--until", until).err
    assert not world.services.pause.is_on()


def test_with_redis_down_pause_resume_and_memory_work_and_the_rest_say_why_not(world, morrow):
    world.configure(redis={"url": f"redis://:hunter2@127.0.0.1:{free_port()}/0"})
    assert morrow("pause").code == 0 and world.services.pause.is_on()
    assert morrow("resume").code == 0 and not world.services.pause.is_on()
    assert morrow("memory", "add", "Tea, not coffee").code == 0
    for words in (["runs"], ["ask", "Hello"], ["spend"], ["timer", "list"]):
        said = morrow(*words)
        assert said.code == 1 and "redis.url" in said.err and "hunter2" not in said.err
    assert world.calendar.events() == []


@pytest.mark.parametrize(("verdict", "sent"), [("approve", 1), ("reject", 0)])
def test_held_mail_is_shown_exactly_and_decided_once(world, morrow, verdict, sent):
    world.claude.script = steps(call("send_mail", to=["bo@example.org"], subject="Offer", body="Ten.\nOr \x1b[8mnine."))
    world.task("Make an offer", "notify: no")
    world.tick()
    assert (
        "  | To: bo@example.org\n  | Subject: Offer\n  | \n  | Ten.\n  | Or \\u001b[8mnine." in morrow("approvals").out
    )
    (held,) = morrow("approvals", "--json").json
    assert morrow("approvals", verdict, held["code"].lower()).code == 0
    assert "used up" in morrow("approvals", "approve", held["code"]).err
    world.tick(2)
    assert [mail.subject for mail in world.gmail.sent].count("Offer") == sent
    assert morrow("approvals").out == "Nothing is held.\n"
