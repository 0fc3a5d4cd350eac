"""What every mailbox does, on Gmail's sandbox and on Dovecot."""

from datetime import timedelta

import pytest

from agent.channels.gmail.mailbox import Gmail
from agent.channels.mail.compose import compose
from agent.channels.mail.parse import parse_headers, parse_mail
from agent.core.channel import Sent, Thread
from agent.core.errors import Outage, Rejected
from agent.core.home import load_settings
from agent.google.session import GoogleSession
from agent.sandbox import Sandbox

OWNER, BOB = "owner@example.com", "bob@example.net"


class OnGmail:
    unknown_recipient = "nobody"

    def __init__(self, sandbox, home):
        self.sandbox, self.server, self.settings = sandbox, sandbox.gmail, load_settings(sandbox.write_home(home))

    def connect(self):
        return Gmail(GoogleSession(self.settings), self.server.clock)

    def deliver(self, *args, **options):
        return self.server.get(self.server.deliver(*args, **options))

    def move(self, mail, folder):
        mail.label_ids = mail.label_ids - {"INBOX"} | {"Junk": {"SPAM"}, "Trash": {"TRASH"}}.get(folder, set())

    def delete(self, mail):
        self.server.delete(mail.id)

    def lose_next_answer(self):
        self.sandbox.drop("gmail.drafts.send")

    def filed(self):
        return [mail for mail in self.server.by_time if "SENT" in mail.label_ids]


class OnImap:
    unknown_recipient = "nobody@example.com"

    def __init__(self, account, connect):
        self.server, self.connect = account, lambda: connect(account)
        self.deliver, self.move, self.delete = account.deliver, account.move, account.delete

    def lose_next_answer(self):
        self.server.smtp.answers["DATA"].append("hang up")

    def filed(self):
        return self.server.mails("Sent")


@pytest.fixture(params=["gmail", "imap"])
def on(request, clock, tmp_path):
    if request.param == "imap":
        yield OnImap(request.getfixturevalue("account"), request.getfixturevalue("connect"))
    else:
        with Sandbox(clock=clock) as sandbox:
            yield OnGmail(sandbox, tmp_path)


@pytest.fixture
def mailbox(on):
    return on.connect()


@pytest.fixture
def start(clock):
    return clock()


def subjects(mailbox, ids):
    return [parse_headers(mailbox.fetch(each).content).subject for each in ids]


def letter(key="k1", thread=None, body="Hi"):
    return compose(key=key, sender="", to=[OWNER], subject="Note", body=body, thread=thread)


def test_unhandled_mail_is_listed_newest_first_from_a_time_and_by_sender(on, mailbox, clock, start):
    on.deliver("x", "Before", at=start - timedelta(minutes=1))
    for subject, sender in (("One", OWNER), ("Two", f"Bob <{BOB}>"), ("Three", OWNER)):
        on.deliver("x", subject, sender)
        clock.skip(seconds=5)
    assert subjects(mailbox, mailbox.unhandled(start, 10)) == ["Three", "Two", "One"]
    assert subjects(mailbox, mailbox.unhandled(start, 1)) == ["Three"]
    assert subjects(mailbox, mailbox.unhandled(start, 10, BOB)) == ["Two"]


def test_a_mail_is_fetched_whole_by_any_process_and_stays_unread(on, mailbox, start):
    mail = on.deliver("你好", attachments=[("a.bin", bytes(range(256)))])
    (message_id,) = mailbox.unhandled(start, 10)
    raw = on.connect().fetch(message_id)
    assert (raw.id, raw.content, raw.received, raw.marks, raw.folder) == (message_id, mail.raw, start, set(), "inbox")
    assert parse_mail(raw.content).attachments[0].content == bytes(range(256))
    assert mailbox.unread(10) == [message_id]


@pytest.mark.parametrize("message_id", ["0123", "12-abc", "..", "1:*", "中"])
def test_an_unknown_id_is_no_mail(on, mailbox, message_id):
    on.deliver("x")
    assert mailbox.fetch(message_id) is None


def test_marks_are_kept_by_the_server_and_only_handled_hides_a_mail(on, mailbox, start, redis_server):
    on.deliver("x")
    ids = mailbox.unhandled(start, 10)
    mailbox.mark(ids, "acting", "read")
    assert (mailbox.fetch(ids[0]).marks, mailbox.unhandled(start, 10)) == ({"acting", "read"}, ids)
    mailbox.mark(ids, "handled")
    redis_server.client.flushall()
    other = on.connect()
    assert (other.fetch(ids[0]).marks, other.unhandled(start, 10), other.unread(10)) == ({"handled", "read"}, [], [])


def test_a_mail_that_is_gone_is_passed_over_and_a_handled_one_can_stay_unread(on, mailbox, start):
    gone, _ = on.deliver("x", "Gone"), on.deliver("x", "Kept")
    ids = mailbox.unhandled(start, 10)
    on.delete(gone)
    mailbox.mark(ids, "handled")
    assert [raw.marks for raw in map(mailbox.fetch, ids) if raw] == [{"handled"}]


def test_the_owners_mail_is_found_in_spam_and_the_archive_under_the_same_id(on, mailbox, clock, start):
    on.deliver("x", "Inbox")
    for folder, sender in (("Junk", OWNER), ("Archive", OWNER), ("Trash", OWNER), ("Junk", BOB)):
        clock.skip(seconds=5)
        mail = on.deliver("x", folder, sender)
        listed = mailbox.unhandled(start, 1)
        on.move(mail, folder)
        assert subjects(mailbox, listed) == [folder]
    mailbox.send(mailbox.prepare(letter()))
    ids = mailbox.misfiled(start, [OWNER], 10)
    assert subjects(mailbox, ids) == ["Archive", "Junk"]
    assert [mailbox.fetch(each).folder for each in ids] == ["other", "spam"]
    mailbox.mark(ids, "handled")
    assert mailbox.misfiled(start, [OWNER], 10) == []


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("invoice", ["Invoice 7"]),
        ("INVOICE march", ["Invoice 7"]),
        ('"due in march"', ["Invoice 7"]),
        ("invoice 机票", []),
        ("机票", ["行程"]),
        ("subject:行程", ["行程"]),
        (f"from:{BOB}", ["Invoice 7"]),
        (f"-from:{BOB} -subject:note", ["行程"]),
        ("walrus", ["Note"]),
        ("after:2001/01/01 is:unread 机票", ["行程"]),
        ("before:2001/01/01", []),
    ],
)
def test_search_finds_received_and_sent_mail_in_english_and_chinese(on, mailbox, query, found):
    on.deliver("It is due in March.", "Invoice 7", BOB)
    on.deliver("请帮我订去上海的机票。", "行程")
    mailbox.send(mailbox.prepare(letter(body="A walrus")))
    assert subjects(mailbox, mailbox.search(query, 10)) == found


def test_a_ticket_is_sent_once_and_filed_once(on, mailbox, start):
    ticket = mailbox.prepare(letter())
    assert (on.server.sent, mailbox.fate(ticket, "k1", start)) == ([], "unsent")
    sent = on.connect().send(ticket)
    assert isinstance(sent, Sent)
    assert mailbox.send(ticket) is None
    assert mailbox.fate(ticket, "k1", start) == sent
    (mail,) = on.server.sent
    assert (mail.to, mail.addresses("From")) == ([OWNER], [mailbox.address()])
    assert [each.header("Message-ID") for each in on.filed()] == [mail.header("Message-ID")]


def test_a_send_whose_answer_was_lost_is_never_unsent(on, mailbox, start):
    ticket = mailbox.prepare(letter())
    on.lose_next_answer()
    with pytest.raises(Outage):
        mailbox.send(ticket)
    assert on.connect().fate(ticket, "k1", start) != "unsent"
    assert mailbox.send(ticket) is None
    assert len(on.server.sent) == 1


def test_a_refused_mail_is_rejected_and_a_discarded_one_cannot_go(on, mailbox):
    with pytest.raises(Rejected):
        mailbox.send(mailbox.prepare(letter().replace(OWNER.encode(), on.unknown_recipient.encode())))
    ticket = mailbox.prepare(letter())
    mailbox.discard(ticket)
    mailbox.discard(ticket)
    assert (mailbox.send(ticket), on.server.sent) == (None, [])


def test_tidying_removes_only_old_tickets_that_nobody_holds(on, mailbox, clock, start):
    orphan, held = mailbox.prepare(letter("k1")), mailbox.prepare(letter("k2"))
    clock.skip(hours=2)
    young = mailbox.prepare(letter("k3"))
    mailbox.tidy(keep={held})
    assert [mailbox.fate(each, "k", start) for each in (orphan, held, young)] == ["unknown", "unsent", "unsent"]


def test_a_mail_its_answer_and_the_answer_to_that_share_a_thread(on, mailbox, clock, start):
    first = on.deliver("x")
    thread_id = mailbox.fetch(mailbox.unhandled(start, 1)[0]).thread_id
    thread = Thread(id=thread_id, sender=OWNER, subject="Hello", reply_to=first.header("Message-ID"))
    assert mailbox.send(mailbox.prepare(letter(thread=thread), thread_id)).thread_id == thread_id
    clock.skip(seconds=5)
    on.deliver("y", reply_to=on.server.sent[0])
    clock.skip(seconds=5)
    on.deliver("z", "Another matter")
    assert [mailbox.fetch(each).thread_id == thread_id for each in mailbox.unhandled(start, 10)] == [False, True, True]


def test_an_answer_to_a_mail_that_began_a_thread_is_in_that_thread(on, mailbox, start):
    sent = mailbox.send(mailbox.prepare(letter()))
    on.deliver("Thanks", reply_to=on.server.sent[0])
    assert mailbox.fetch(mailbox.unhandled(start, 1)[0]).thread_id == sent.thread_id
