import re
from html import unescape

import pytest

from agent.channels.gmail.mailbox import Gmail
from agent.core.errors import Outage
from agent.sandbox import call, steps
from tests.clones.scenes import FRIEND, OWNER, STRANGER, killed, last, play, question, sent_to, told

QUESTIONS = "Two **things**:\n\n1. Which day, Thursday or Friday?\n2. How many? See [menu](https://example.org/menu)."
GMAIL = (
    "{top}\n\nOn Tue, Jan 5, 2027 at 10:01 AM Morrow <\nmorrow@example.com> wrote:\n\n> Two *things*:\n>\n"
    ">  1. Which day, Thursday or\n>  Friday?{typed}\n>  2. How many? See menu <https://example.org/menu>.\n>"
)
OUTLOOK = (
    "{top}\n\n________________________________\nFrom: Morrow <morrow@example.com>\nSent: 5 January 2027 10:01\n"
    "To: Ann\nSubject: Job\n\nTwo things:\n\n  1.  Which day, Thursday or Friday?{typed}\n2. How many? See menu."
)
APPLE = (
    "{top}\n\n> On 5 Jan 2027, at 10:01, Morrow <morrow@example.com> wrote:\n> \n> Two things:\n> \n"
    "> Which day, Thursday or Friday?{typed}\n> How many? See menu."
)
QQ = (
    "{top}\n\n------------------ 原始邮件 ------------------\n发件人: Morrow <morrow@example.com>\n"
    "发送时间: 2027年1月5日 10:01\n收件人: Ann\n主题: Job\n\nTwo&nbsp;things:\nWhich day, Thursday or Friday?{typed}"
)


def delete_labels(world):
    for mail in world.gmail.by_id.values():
        mail.label_ids -= {world.gmail.label_id("morrow-handled"), world.gmail.label_id("morrow-acting")}


@pytest.mark.parametrize("days", [0, 20])
def test_mail_that_lost_its_label_is_not_obeyed_again_after_a_wipe(world, days):
    world.gmail.deliver("Pay the rent")
    world.tick()
    delete_labels(world)
    world.skip(days=days)
    world.wipe()
    world.tick(3)
    assert len(world.claude.requests) == 1


def test_nor_is_mail_that_was_handled_before_the_home_kept_marks(world):
    world.gmail.deliver("Pay the rent")
    world.tick()
    world.skip(days=20)
    (world.home / "messages.db").unlink()
    world.tick()
    delete_labels(world)
    world.wipe()
    world.tick(3)
    assert len(world.claude.requests) == 1


@pytest.mark.parametrize("folder", ["spam", "archive"])
def test_the_owners_mail_is_answered_wherever_it_was_filed(world, folder):
    for sender, dmarc in ((OWNER, "pass"), (OWNER, "fail"), (STRANGER, "pass")):
        mail = world.gmail.deliver("Hello", sender=sender, dmarc=dmarc, labels=["SPAM"] if folder == "spam" else [])
        world.gmail.get(mail).label_ids.discard("INBOX")
    world.gmail.deliver("Never mind", labels=["TRASH"])
    world.tick(12)
    assert sorted(world.outcomes()) == ["done", "refused"]
    assert [mail.subject for mail in world.gmail.sent].count("Re: Hello") == 1


def test_mail_that_went_to_spam_during_a_long_outage_is_answered(world):
    world.gmail.deliver("Hello", labels=["SPAM"], at=world.later(hours=1))
    world.skip(days=10)
    world.tick()
    assert world.outcomes() == ["done"]


def test_strangers_mail_past_the_cap_stays_unread(world):
    world.configure(mail={"outsider_daily_cap": 1})
    mails = [world.gmail.deliver("Buy now", sender=STRANGER, at=world.later(seconds=n)) for n in range(3)]
    world.tick(2)
    assert ["UNREAD" in world.gmail.labels(mail) for mail in mails] == [False, True, True]


def test_the_recipient_reads_exactly_what_was_approved(world):
    body = "2. March: deposit\n15. March: rest\n\n5*3*2 = 30 &amp; **more**\n\n"
    body += "|a|b|\n|-|-|\n|1|2|3|\n  [x](https://example.org)"
    play(world, call("send_mail", to=[FRIEND], subject="Terms", body=body))
    world.gmail.deliver(f"approve {question(world)[1]}")
    world.tick()
    (mail,) = sent_to(world, FRIEND)
    assert mail.text.strip() == body
    assert unescape(re.sub("<[^>]*>", "", mail.html)).replace("\xa0", " ").strip() == body


def test_no_other_mail_changes_its_figures_either(world):
    play(world, "2. March: deposit\n15. March: rest\n\n5*3*2 = **30**", description="")
    assert all(words in world.gmail.sent[0].html for words in ("15. March", "5*3*2 = <strong>30"))


@pytest.mark.parametrize("reply", [GMAIL, OUTLOOK, APPLE, QQ], ids=["Gmail", "Outlook", "Apple", "QQ"])
@pytest.mark.parametrize("typed", ["", " Friday", " 周五"])
def test_what_the_owner_types_into_a_quote_reaches_the_model_and_a_plain_quote_exposes_nothing(world, reply, typed):
    play(world, QUESTIONS, description="")
    world.gmail.deliver(reply.format(top="Here you are.", typed=typed), reply_to=world.gmail.sent[0])
    world.tick()
    assert world.runs("mail:")[0].grant.exposed == bool(typed)
    assert f"Friday?{typed}" in last(world).prompt


def test_a_plain_quote_of_a_long_mail_exposes_nothing(world):
    long = "\n".join(f"Line {number}" for number in range(1500))
    play(world, long, description="")
    quote = "Thanks.\n\nOn Tue, Jan 5, 2027 Morrow <m@example.com> wrote:\n> " + long.replace("\n", "\n> ")
    world.gmail.deliver(quote, reply_to=world.gmail.sent[0])
    world.gmail.deliver(quote.replace("Line 1400", "Line 1400 is wrong"), reply_to=world.gmail.sent[0])
    world.tick()
    assert sorted(run.grant.exposed for run in world.runs("mail:")) == [False, True]
    assert any("Line 1400 is wrong" in request.prompt for request in world.claude.requests)


def test_the_model_sees_who_was_copied(world):
    world.gmail.deliver("Find a time with the person I copied", headers={"Cc": f"李波 <{FRIEND}>"})
    world.tick()
    assert f"李波 <{FRIEND}>" in last(world).prompt


def test_a_run_asks_for_approval_in_the_owners_thread(world):
    world.claude.script = steps(call("send_mail", to=[FRIEND], subject="Invoice", body="Forty."), "Asked.")
    mail = world.gmail.deliver("Bill Bo")
    world.tick()
    assert question(world)[0].thread_id == world.gmail.get(mail).thread_id


def test_a_draft_that_a_crash_left_is_cleared_away(world):
    world.gmail.deliver("Hello")
    with killed(world, Gmail, "prepare", after=True):
        world.tick()
    world.tick()
    assert (len(world.gmail.sent), len(world.gmail.drafts)) == (1, 1)
    world.skip(hours=2)
    world.tick()
    assert (len(world.gmail.sent), world.gmail.drafts) == (1, [])


def test_reports_of_sends_in_doubt_hold_the_text_and_come_to_an_end(world, monkeypatch):
    tries = []

    def hang_up(self, ticket):
        tries.append(ticket)
        raise Outage("the mail server", "hung up")

    monkeypatch.setattr(Gmail, "send", hang_up)
    monkeypatch.setattr(Gmail, "fate", lambda *arguments: "unknown")
    world.services.notifier.send("key", "News", "The roof leaks.")
    world.tick(25)
    assert (len(tries), len(set(tries)), told(world)) == (2, 2, "")
    (report,) = world.services.conversation.latest()
    assert "may not have been sent" in report.text
    assert "The roof leaks." in report.text
