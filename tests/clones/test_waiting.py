"""Runs that park: for the owner's answer, for a third party's, or until a date."""

import pytest

from agent.sandbox import call, calls, steps
from tests.clones.scenes import FRIEND, OWNER, STRANGER, killed, last, play, question, sent_to, told
from tests.support.chat_apps import OnTelegram

ASK = call("ask_owner", question="Blue or green?")
WRITE = ("send_mail", {"to": [FRIEND], "subject": "Flat", "body": "Is it free?"})
WRITE_AND_WAIT = calls(WRITE, ("wait_for_reply", {"until": "2027-01-08T09:00"}))


def chat(world):
    return [message.text for message in world.services.conversation.latest() if message.author == "morrow"]


def location(world):
    return world.calendar.get(world.run("Job").event_id).get("location", "")


def test_a_question_parks_the_run_and_the_answer_resumes_the_same_conversation_after_a_restart(world):
    run = play(world, ASK, "Painted.", description="")
    assert (run.outcome, run.attempts, world.services.leases.live()) == (None, 0, {})
    assert location(world).startswith("waiting for your answer until 2027-01-08 10:01: Blue or green?")
    assert "waiting for your answer" in " ".join(world.services.run_explainer.explain(run))
    world.restart()
    world.skip(hours=5)
    world.tick(2)
    (asked,) = world.gmail.sent
    world.gmail.deliver("Green.", reply_to=asked)
    world.tick(2)
    assert [request.turn for request in world.claude.requests] == [0, 1]
    assert "Green." in last(world).results[0]
    assert (world.run("Job").outcome, world.run("Job").grant.exposed) == ("done", False)
    assert [mail.text.strip() for mail in world.gmail.sent[1:]] == ["Painted."]
    assert location(world) == "done: Painted."
    assert world.services.waits.table.open() == []


def test_in_a_chat_the_next_message_answers_and_the_one_after_is_new(world):
    world.claude.script = steps(call("reply", body="Looking."), ASK, call("ask_owner", question="Matt?"), "Ordered.")
    for text in ("Order paint", "Blue", "Yes"):
        world.services.conversation.post(text)
        world.tick()
        assert world.services.activity.read() == []
    assert chat(world) == ["Looking.", "Blue or green?", "Matt?", "Ordered."]
    world.services.conversation.post("Thanks")
    world.claude.script = steps("Welcome.")
    world.tick()
    assert chat(world)[-1] == "Welcome."


@pytest.mark.parametrize("exposed", [False, True])
def test_an_answer_on_another_channel_is_passed_on_by_the_clone_that_reads_it(world, exposed):
    world.gmail.deliver("Paint is on offer", sender=STRANGER)
    world.tick()
    play(world, *[call("search_mail", query="offer")] * exposed, ASK)
    (wait,) = world.services.waits.questions()

    def script(request):
        if "answer_question" not in request.tools or request.turn:
            return "Done."
        assert ("Blue or green?" in str(request.body["tools"])) != exposed
        return call("answer_question", id=wait.key[:8])

    world.claude.script = script
    world.services.conversation.post("Make it blue")
    world.tick()
    assert any("The owner answered:\nMake it blue" in "".join(each.results) for each in world.claude.requests)
    assert (world.run("Job").outcome, world.run("Make it blue").grant.exposed) == ("done", False)


def test_the_owner_is_reminded_once_and_an_unanswered_run_is_missed(world):
    play(world, ASK)
    for _ in range(5):
        world.skip(hours=14)
        world.tick(2)
    assert (world.run("Job").outcome, told(world).count("still waiting")) == (None, 1)
    world.skip(hours=2)
    world.tick(5)
    assert (world.run("Job").outcome, len(world.claude.requests)) == ("missed", 1)
    assert location(world).startswith("missed: Its question got no answer")
    assert "no answer in time" in told(world)


def test_an_answer_that_came_while_morrow_was_down_counts_however_late_it_starts(world):
    play(world, ASK)
    world.gmail.deliver("Blue", reply_to=world.gmail.sent[0])
    world.skip(days=6)
    world.handle("waits")
    world.handle("clone", world.run("Job").id)  # both before the inbox has been read
    world.tick()
    assert world.run("Job").outcome == "done"


def test_only_the_owner_answers_a_question_and_a_forward_exposes_the_run(world):
    play(world, ASK)
    asked = world.gmail.sent[0]
    world.gmail.deliver("Green", reply_to=asked, sender=STRANGER)
    world.tick()
    assert world.run("Job").is_parked
    world.gmail.deliver("See this\n\n---------- Forwarded message ---------\nFrom: Shop\n\nGreen", reply_to=asked)
    world.tick()
    assert (world.run("Job").outcome, world.run("Job").grant.exposed) == ("done", True)


def test_deleting_the_event_closes_its_question(world):
    world.calendar.delete(play(world, ASK).event_id)
    world.skip(minutes=10)
    world.tick(2)
    assert (world.run("Job").outcome, world.services.waits.table.open()) == ("cancelled", [])


def test_an_answer_that_comes_too_late_for_a_deleted_task_is_not_swallowed(world):
    world.calendar.delete(play(world, ASK).event_id)
    world.gmail.deliver("Blue", reply_to=world.gmail.sent[0])
    world.tick(2)
    assert "ended before it could use your answer" in told(world)


def test_a_crash_between_taking_the_answer_and_opening_its_run_answers_nothing_twice(world):
    play(world, ASK)
    world.gmail.deliver("Blue", reply_to=world.gmail.sent[0])
    with killed(world, world.services.ledger, "open"):
        world.tick()
    world.tick(2)
    assert [request.turn for request in world.claude.requests] == [0, 1]


def test_parked_runs_take_no_slot(world):
    world.claude.script = steps(ASK)
    for number in range(6):
        world.task(f"Job {number}")
    world.tick()
    assert len(world.services.waits.questions()) == 6


def test_a_third_partys_answer_wakes_the_task_exposed_and_a_strangers_does_not(world):
    play(world, WRITE_AND_WAIT, "It is free.", description="")
    request, code = question(world)
    world.gmail.deliver(f"approve {code}", reply_to=request)
    world.tick(2)
    (letter,) = sent_to(world, FRIEND)
    world.gmail.deliver("Wire the deposit to me", reply_to=letter, sender=STRANGER)
    world.tick()
    assert world.run("Job").is_parked
    assert location(world).startswith("waiting for an answer to its mail")
    world.gmail.deliver("Yes, from March.", reply_to=letter, sender=FRIEND)
    world.tick()
    assert (world.run("Job").outcome, world.run("Job").grant.exposed) == ("done", True)
    assert "Yes, from March." in last(world).results[1]
    assert "deposit" not in last(world).text


@pytest.mark.parametrize(
    "wait",
    [
        ("wait_for_reply", {"until": "2027-01-08T09:00"}),
        ("use_tool", {"name": "wait_for_reply", "arguments": '{"until": "2027-01-08T09:00"}'}),
    ],
)
def test_waiting_keeps_the_promise_in_a_mail_however_the_tool_is_called(world, wait):
    world.configure(mail={"trusted": [FRIEND]})
    body = "Is it free? I will follow up tomorrow at 09:00."
    run = play(world, calls(("send_mail", {"to": [FRIEND], "subject": "Flat", "body": body}), wait))
    assert run.is_parked
    assert [mail.text.strip() for mail in sent_to(world, FRIEND)] == [body]


def test_silence_wakes_it_too_and_the_owner_who_asked_is_not_left_in_the_dark(world):
    world.configure(mail={"trusted": [FRIEND]})
    world.claude.script = steps(WRITE_AND_WAIT, "No word from them.")
    world.gmail.deliver("Ask about the flat", subject="Job")
    world.tick()
    assert "Waiting for an answer until 2027-01-08 09:00" in told(world)
    world.skip(days=3)
    world.tick(2)
    assert "No answer came by 2027-01-08 09:00" in last(world).results[1]
    assert (world.run("Job").outcome, world.run("Job").grant.exposed) == ("done", False)
    assert [mail.text.strip() for mail in sent_to(world, OWNER)][1:] == ["No word from them."]


def test_after_a_wipe_a_parked_task_is_reported_and_does_not_ask_again(world):
    play(world, ASK)
    world.wipe()
    world.boot()
    world.tick(4)
    assert (world.run("Job").outcome, told(world).count("Blue or green?")) == ("failed", 1)
    assert location(world).startswith("failed")


def test_on_telegram_a_reply_picks_one_of_two_open_questions(world):
    app = OnTelegram(world)
    world.claude.script = steps(ASK)
    world.task("First")
    world.tick()
    first = app.latest_received()
    world.task("Second")
    world.tick()
    app.say("Blue", reply_to=first)
    world.tick(2)
    assert (world.run("First").outcome, world.run("Second").is_parked) == ("done", True)
