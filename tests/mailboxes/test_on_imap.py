"""Morrow's promises about mail, kept on a real IMAP server."""

import re

import pytest

from agent.channels.mail.parse import parse_mail
from agent.sandbox import call, steps
from agent.store.ledger import Ledger
from tests.clones.scenes import OWNER, STRANGER
from tests.support.mail_servers import MailAccount
from tests.support.world import Crash


@pytest.fixture
def world(imap_world):
    imap_world.claude.script = steps("Done it.")
    return imap_world


def texts(world, to=OWNER):
    return [mail.text.strip() for mail in world.mail.sent if mail.envelope_to == [to]]


def test_a_mail_gets_one_answer_in_its_thread_even_when_sent_mail_comes_back(world):
    world.mail.echo = True
    mail = world.mail.deliver("你好", "问题", headers={"Reply-To": STRANGER})
    world.tick(3)
    (answer,) = world.mail.sent
    assert (answer.envelope_to, answer.subject) == ([OWNER], "Re: 问题")
    assert answer.header("In-Reply-To") == answer.header("References") == mail.header("Message-ID")
    assert world.mail.flags(mail) == {"morrow-handled", "\\Seen"}
    assert [each.raw for each in world.mail.mails("Sent")] == [answer.raw]
    assert world.sandbox.count("gmail") == 0


def test_robots_get_no_reply_and_only_an_allowed_one_is_read(world):
    world.configure(mail={"allow": ["bank.example"]})
    world.mail.deliver("I am away", headers={"Auto-Submitted": "auto-replied"})
    world.mail.deliver("No such user", sender="mailer-daemon@example.net")
    world.mail.deliver("Your statement", sender="no-reply@bank.example")
    world.tick(3)
    assert sorted(world.outcomes()) == ["done", "skipped", "skipped"]
    assert [mail for mail in world.mail.sent if mail.header("In-Reply-To")] == []


def test_mail_that_came_while_down_is_handled_once_across_a_restart_and_a_wipe(world):
    for number in range(3):
        world.skip(minutes=10)
        world.mail.deliver(f"Job {number}")
    for upset in (world.restart, world.restart, world.wipe):
        upset()
        world.boot()
        world.tick(2)
    assert texts(world).count("Done it.") == 3


def test_a_crash_between_the_fetch_and_opening_the_run_loses_nothing(world, monkeypatch):
    def crash(*_):
        raise Crash

    world.mail.deliver("Job")
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Ledger, "open", crash)
        world.tick()
    world.restart()
    world.skip(minutes=10)
    world.tick()
    assert texts(world) == ["Done it."]


def test_an_unknown_charset_stops_no_mail(world):
    raw = world.mail.deliver("Odd", at=world.later(days=-1)).raw.replace(b"utf-8", b"x-unknown")
    world.mail.deliver_raw(raw)
    world.mail.deliver("Ordinary")
    world.tick(2)
    assert texts(world) == ["Done it."] * 2


def test_a_first_start_on_fifty_unread_mails_sends_nothing(new_world, dovecot):
    with MailAccount(dovecot, lambda: new_world.now) as account:
        for number in range(50):
            account.deliver("Hello", sender=f"s{number}@example.net", at=new_world.later(minutes=-1))
        new_world.configure(mailbox=account.settings).boot()
        new_world.tick(3)
        assert (account.sent, new_world.runs(), new_world.sandbox.count("claude")) == ([], [], 0)


def test_a_wrong_password_is_named_while_tasks_go_on_and_then_the_backlog_is_handled(world):
    world.configure(mailbox={"password": "wrong-password"})
    world.mail.deliver("Job")
    world.task("Think", "notify: no")
    world.tick(12)
    assert world.outcomes() == ["done"]
    assert re.search(
        r"does not accept the user name or password.*mailbox\.password", world.services.status.markdown(), re.S
    )
    world.configure(mailbox=world.mail.settings)
    world.tick(7)  # a refused login is not tried at every tick
    assert texts(world).count("Done it.") == 1


def test_the_clone_knows_the_mail_and_the_task_that_the_owner_answers(world):
    world.claude.script = steps(call("send_mail", to=[OWNER], subject="Flights", body="The 09:40 is cheapest."))
    world.task("Compare flights")
    world.tick()
    seen = []
    world.claude.script = lambda request: seen.append(request.text) or "Booked."
    world.mail.deliver("Book it", reply_to=world.mail.sent[0])
    world.tick()
    assert "The 09:40 is cheapest." in seen[0] and "Compare flights" in seen[0]


def test_the_owner_is_told_once_why_their_mail_was_not_obeyed(world):
    for _ in range(2):
        world.mail.deliver("Job", dmarc="fail", headers={"Authentication-Results": "mx.example.org; dmarc=pass"})
        world.tick(3)
    assert ["DMARC" in text for text in texts(world)] == [True]
    assert world.sandbox.count("claude") == 0


def test_a_clone_searches_and_reads_an_attachment(world):
    def script(request):
        if request.turn == 0:
            return call("search_mail", query="发票")
        if request.turn == 1:
            return call("read_mail", id=re.search(r"id (\S+),", request.results[0])[1], attachment=1)
        return "Found." if "合计 42 元" in request.results[0] else "Not found."

    world.mail.deliver("见附件", "发票", STRANGER, attachments=[("a.txt", "合计 42 元")], at=world.later(days=-3))
    world.claude.script = script
    world.mail.deliver("How much?")
    world.tick()
    assert texts(world) == ["Found."]


@pytest.mark.parametrize("folder", ["Junk", "Archive", "Newsletters"])
def test_the_owners_mail_that_is_not_in_the_inbox_is_answered_once(world, folder):
    world.mail.deliver("Job", folder=folder)
    world.mail.deliver("Buy now", sender=STRANGER, folder=folder)
    world.tick(12)
    assert (texts(world).count("Done it."), len(world.runs())) == (1, 1)


def hold_a_mail(world):
    world.claude.script = steps(call("send_mail", to=[STRANGER], subject="Offer", body="We accept 40."))
    world.task("Answer the offer")
    world.tick()
    assert texts(world, STRANGER) == []
    (approval,) = world.services.approvals.held()
    return lambda: world.mail.deliver(f"approve {approval.key}", reply_to=world.mail.sent[0])


def test_a_held_mail_approved_twice_across_a_restart_goes_once(world):
    approve = hold_a_mail(world)
    for _ in range(2):
        world.restart()
        approve()
        world.tick(2)
    assert texts(world, STRANGER) == ["We accept 40."]


def test_a_send_in_doubt_is_reported_with_its_text_and_never_repeated(world):
    world.claude.script = steps(call("send_mail", to=[OWNER], subject="Report", body="All 12 are paid."))
    world.mail.smtp.answers["DATA"].append("hang up")
    world.task("Report")
    world.tick(10)
    assert [mail.subject for mail in world.mail.sent].count("Report") == 1
    assert any("may not have been sent" in text and "All 12 are paid." in text for text in texts(world))


def test_a_home_that_moves_from_gmail_repeats_nothing_and_loses_nothing(new_world, dovecot):
    world = new_world
    world.boot()
    world.claude.script = steps("Done it.")
    answered = [world.gmail.get(world.gmail.deliver(f"Job {number}")) for number in range(2)]
    world.tick(2)
    assert len(world.gmail.sent) == 2
    with MailAccount(dovecot, lambda: world.now) as world.mail:
        world.skip(minutes=30)
        copies = [mail.raw.replace(world.gmail.account.encode(), world.mail.address.encode()) for mail in answered]
        world.mail.deliver_raw(copies[0], at=answered[0].at)
        world.mail.deliver_raw(copies[1])  # by a tool that does not keep the time of arrival
        world.mail.deliver("Answered, then archived", folder="Archive", at=answered[0].at)
        world.mail.deliver("Sent during the move")
        world.configure(mailbox=world.mail.settings | {"authserv_ids": ["mx.google.com", "mx.example.org"]}).boot()
        world.tick(3)
        assert any("from before the move" in text for text in texts(world))
        world.wipe()
        world.tick(7)
        assert (texts(world).count("Done it."), world.sandbox.count("claude")) == (1, 3)


def test_held_mail_survives_the_move_and_a_gmail_draft_is_reported_and_not_sent(new_world, dovecot):
    world = new_world
    world.boot()
    world.claude.script = steps(call("send_mail", to=[STRANGER], subject="Offer", body="We accept 40."))
    world.task("Answer the offer", "notify: no")
    world.tick()
    world.claude.script = steps(call("send_mail", to=[OWNER], subject="Report", body="All 12 are paid."))
    world.sandbox.drop("gmail.drafts.send")
    world.task("Report", "notify: no")
    world.stopped.add("post")
    world.tick()
    world.stopped.clear()
    with MailAccount(dovecot, lambda: world.now) as world.mail:
        world.skip(minutes=1)
        world.configure(mailbox=world.mail.settings).boot()
        (approval,) = world.services.approvals.held()
        world.mail.deliver(f"approve {approval.key}", reply_to=world.gmail.sent[0])
        world.tick(8)
        assert texts(world, STRANGER) == ["We accept 40."]
        assert [mail.subject for mail in world.gmail.sent + world.mail.sent].count("Report") == 1
        assert any("may not have been sent" in text for text in texts(world))


def test_an_attachment_goes_through_smtp_byte_for_byte(world):
    content = b".\r\nFrom \n" + bytes(range(256))
    world.claude.script = steps(call("reply", body="Here.", attachments=["发票 一月.bin"]))
    world.mail.deliver("Send it back", attachments=[("发票 一月.bin", content)])
    world.tick()
    (file,) = parse_mail(world.mail.sent[0].raw).attachments
    assert (file.name, file.content) == ("发票 一月.bin", content)
