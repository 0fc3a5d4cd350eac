"""Approving, changing and always allowing by words, in mail and in a chat."""

import pytest

from agent.messaging.approvals import Approvals
from agent.sandbox import call, calls, steps
from benchmarks.decisions import FILES, judge
from tests.clones.scenes import FRIEND, STRANGER, killed, last, play, question, sent_to, told


def draft(body="Pay up.", to=FRIEND, subject="Invoice"):
    return steps(call("send_mail", to=[to], subject=subject, body=body), "I have drafted it.")


def bodies(world, address=FRIEND):
    return [mail.text.strip() for mail in sent_to(world, address)]


def held(world):
    return [each.action.body for each in world.services.approvals.held()]


def write(world, words, script=None, **details):
    world.claude.script = script or steps("Noted.")
    world.gmail.deliver(words, **details)
    world.tick()


def chat(world, words, script=None):
    world.claude.script = script or steps("Noted.")
    world.skip(seconds=5)
    world.services.conversation.post(words)
    world.drain()
    return world.services.conversation.latest()[-1]


@pytest.fixture
def asked(world):
    play(world, call("send_mail", to=[FRIEND], subject="Invoice", body="Pay up."))
    world.claude.requests.clear()
    return question(world)[0]


@pytest.mark.parametrize("name", FILES)
def test_nothing_is_approved_or_rejected_falsely_and_most_plain_answers_are_read(name):
    rows = judge(name)
    assert [words for words, label, read in rows if read not in (label, "other")] == []
    plain = [read == label for _, label, read in rows if label != "other"]
    assert sum(plain) > 0.75 * len(plain)


@pytest.mark.parametrize("words", ["Yes, send it\n\nSent with Proton Mail secure email.", "好的，发吧"])
def test_a_plain_yes_in_reply_to_the_request_approves_with_no_model(world, asked, words):
    quote = "".join(f"\n> {line}" for line in asked.text.splitlines())
    write(world, f"{words}\n\nOn Tue, Jan 5, 2027 at 10:01 AM Morrow <m@example.com> wrote:{quote}", reply_to=asked)
    assert (bodies(world), world.claude.requests) == (["Pay up."], [])


def test_a_reply_decides_the_oldest_of_many_requests_in_one_thread(world):
    mails = (("send_mail", {"to": [FRIEND], "subject": "Invoice", "body": f"Pay {each}."}) for each in range(9))
    write(world, "Send the invoices", steps(calls(*mails), "Asked."))
    write(world, "Yes", reply_to=next(mail for mail in world.gmail.sent if "Pay 0." in mail.text))
    assert bodies(world) == ["Pay 0."]


def test_a_plain_no_rejects_and_says_so(world, asked):
    write(world, "No, don't send it", reply_to=asked)
    assert (bodies(world), held(world)) == ([], [])
    assert "Rejected: “Invoice”" in told(world)


def test_a_yes_that_is_no_direct_answer_leaves_it_held(world, asked):
    quote = "".join(f"\n> {line}" for line in asked.text.replace("Pay up.", "Pay up by Friday.").splitlines())
    write(world, "Yes")
    write(world, "Yes", reply_to=asked, subject="Fwd: Approval needed")
    write(world, f"Yes\n\nOn Tue, Jan 5, 2027 at 10:01 AM Morrow <m@example.com> wrote:{quote}", reply_to=asked)
    write(world, "Who is that?", steps("Your friend. Shall I look them up?"), reply_to=asked)
    write(world, "Yes", reply_to=world.gmail.sent[-1])
    assert (bodies(world), held(world)) == ([], ["Pay up."])


def test_yes_but_softer_leaves_it_held_until_the_new_draft_replaces_it(world, asked):
    code = question(world)[1]
    write(world, "Yes but softer", steps("How soft?"), reply_to=asked)
    assert held(world) == ["Pay up."]
    assert f"Still held for approval, as {code}" in last(world).prompt
    with killed(world, Approvals, "hold", after=True):
        write(world, "Yes but much softer", draft("Kindly pay.", subject="A reminder"), reply_to=asked)
    world.tick(2)
    again = question(world)[0]
    assert (held(world), f"It replaces {code}" in again.text) == (["Kindly pay."], True)
    write(world, "Yes", reply_to=asked)
    assert (bodies(world), "was replaced" in world.gmail.sent[-1].text) == ([], True)
    write(world, "Yes", reply_to=again)
    assert bodies(world) == ["Kindly pay."]


def test_a_clone_drops_it_when_asked_and_the_owner_is_told(world, asked):
    script = steps(call("drop_held", code=question(world)[1]), "Fine.")
    write(world, "Another matter", script)
    assert held(world) == ["Pay up."]
    write(world, "Leave it, I will phone them", script, reply_to=asked)
    assert (held(world), "Withdrawn" in told(world)) == ([], True)


def test_an_answer_to_an_outsider_stays_in_their_thread_through_a_new_draft(world):
    world.claude.script = steps(call("reply", body="No."), "Proposed.")
    world.gmail.deliver("Lunch?", sender=STRANGER, subject="Friday")
    world.tick()
    theirs = world.run("Friday").thread
    assert "Subject: Re: Friday" in question(world)[0].text
    write(world, "Yes but softer", draft("Sadly not.", STRANGER, "Lunch"), reply_to=question(world)[0])
    write(world, "ok", reply_to=question(world)[0])
    (answer,) = sent_to(world, STRANGER)
    assert (answer.text.strip(), answer.subject, answer.thread_id) == ("Sadly not.", "Re: Friday", theirs.id)


def test_in_a_chat_the_request_comes_after_the_answer_so_the_next_yes_approves(world):
    assert chat(world, "Bill my friend", draft()).approval
    assert "Approved" in chat(world, "Yes, send it").text
    assert bodies(world) == ["Pay up."]


def test_a_request_that_a_dead_worker_left_unasked_is_asked(world):
    with killed(world, Approvals, "ask_waiting"):
        chat(world, "Bill my friend", draft())
    world.tick(2)
    assert len([each for each in world.services.conversation.latest() if each.approval]) == 1


def test_in_a_chat_a_plain_yes_decides_nothing_after_other_talk_or_with_two_things_open(world):
    first = chat(world, "Bill my friend", draft()).approval
    chat(world, "What is the time?", steps("Ten. Do you want the date too?"))
    chat(world, "Yes")
    chat(world, "Also invite them to lunch", draft("Come along.", subject="Lunch"))
    chat(world, "Yes")
    chat(world, "ok 482913")
    assert (bodies(world), sorted(held(world))) == ([], ["Come along.", "Pay up."])
    assert "ok 482913" in last(world).prompt
    chat(world, f"yes {first.lower()}")
    assert bodies(world) == ["Pay up."]


def test_after_edit_the_next_message_changes_that_draft(world):
    code = chat(world, "Bill my friend", draft()).approval
    assert "Say what to change" in chat(world, f"edit {code}").text
    chat(world, "Friendlier, with a new subject", draft("Kindly pay.", subject="Hello"))
    assert held(world) == ["Kindly pay."]


def test_always_allow_outlives_redis_spares_no_exposed_run_and_can_be_undone(world):
    chat(world, f"always allow {chat(world, 'Bill my friend', draft()).approval}")
    chat(world, "Again", draft("Second."))
    world.wipe()
    world.tick(2)
    chat(world, "Again", draft("Third."))
    assert bodies(world) == ["Pay up.", "Second.", "Third."]
    write(world, "See to this", draft("Exposed."), subject="Fwd: Something")
    assert FRIEND in chat(world, "allowed addresses").text
    chat(world, f"stop allowing {FRIEND}")
    chat(world, "Again", draft("Fourth."))
    assert sorted(held(world)) == ["Exposed.", "Fourth."]
