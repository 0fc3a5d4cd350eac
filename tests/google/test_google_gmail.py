from datetime import UTC, datetime, timedelta

import pytest

from agent.channels.gmail.labels import ACTING, HANDLED
from agent.channels.gmail.mailbox import Gmail
from agent.core.errors import Outage, Rejected
from agent.core.home import load_settings
from agent.core.mailbox import KEY_HEADER
from agent.google.session import GoogleSession
from agent.sandbox import Sandbox

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def letter(key="k1", to="owner@example.com"):
    return f"To: {to}\r\nSubject: Hello\r\n{KEY_HEADER}: {key}\r\n\r\nHi\r\n".encode()


def forget_label(sandbox, name):
    label_id = sandbox.gmail.label_id(name)
    del sandbox.gmail.label_names[label_id]
    for mail in sandbox.gmail.by_id.values():
        mail.label_ids.discard(label_id)
    sandbox.gmail.label_names["Label_other"] = "Other"  # so that the next label gets a new id


def test_an_idle_look_at_the_inbox_is_one_call(sandbox, gmail):
    assert gmail.unhandled(LONG_AGO, 50) == []
    assert [call.name for call in sandbox.calls] == ["gmail.messages.list"]


def test_a_search_pages_newest_first_and_a_label_goes_in_batches(sandbox, gmail):
    ids = [sandbox.gmail.deliver_raw(b"Subject: x\r\n\r\n") for _ in range(1001)]
    assert gmail.unhandled(LONG_AGO, 600) == ids[::-1][:600]
    assert sandbox.count("gmail.messages.list") == 2
    gmail.mark(ids, "handled")
    assert sandbox.count("gmail.messages.batchModify") == 2
    assert gmail.unhandled(LONG_AGO, 600) == []


def test_a_mail_is_fetched_byte_for_byte_with_its_labels_by_name(sandbox, gmail):
    raw, at = b"Subject: x\r\n\r\n\xff\xfe\xfb?>", datetime(2027, 1, 5, tzinfo=UTC)
    mail = gmail.fetch(sandbox.gmail.deliver_raw(raw, labels=[ACTING, "CATEGORY_PROMOTIONS", "Receipts"], at=at))
    assert (mail.content, mail.received) == (raw, at)
    assert (mail.marks, mail.folder) == ({"promotion", "acting"}, "inbox")
    assert gmail.fetch("0123") is None


def test_labels_are_made_once_and_a_mail_that_is_gone_is_passed_over(sandbox, gmail):
    mail = sandbox.gmail.deliver("Hi")
    gmail.mark([mail], "acting")
    gmail.mark(["0123", mail], "handled", "read")
    assert sandbox.gmail.labels(mail) == {"INBOX", HANDLED}
    sandbox.calls.clear()
    gmail.mark([mail], "handled")
    assert sandbox.count() == 1


def test_a_batch_refused_over_one_missing_mail_still_labels_the_rest(sandbox, gmail):
    mail = sandbox.gmail.deliver("Hi")
    sandbox.fail("gmail.messages.batchModify", 400)
    gmail.mark(["0123", mail], "handled")
    assert HANDLED in sandbox.gmail.labels(mail)


def test_a_deleted_label_is_made_again_and_other_workers_recognise_it(sandbox, session, gmail):
    mail, other = sandbox.gmail.deliver("Hi"), Gmail(session)
    gmail.mark([mail], "handled")
    assert "handled" in other.fetch(mail).marks
    forget_label(sandbox, HANDLED)
    gmail.mark([mail], "handled")
    assert "handled" in other.fetch(mail).marks


def test_a_renamed_label_is_replaced_once_the_list_is_read_again(sandbox, gmail, monkeypatch):
    monkeypatch.setattr("agent.channels.gmail.labels.CACHE_SECONDS", 0)
    mail = sandbox.gmail.deliver("Hi")
    gmail.mark([mail], "handled")
    sandbox.gmail.label_names[sandbox.gmail.label_id(HANDLED)] = "Done"
    gmail.mark([mail], "handled")
    assert gmail.unhandled(LONG_AGO, 5) == []


def test_two_workers_may_make_the_same_label_at_once(sandbox, gmail):
    mail = sandbox.gmail.deliver("Hi")
    sandbox.before("gmail.labels.create", lambda: sandbox.gmail.label_id(HANDLED))
    gmail.mark([mail], "handled")
    assert HANDLED in sandbox.gmail.labels(mail)


def test_a_draft_is_sent_once_and_then_is_gone(sandbox, gmail):
    draft = gmail.prepare(letter())
    assert gmail.fate(draft, "k1", LONG_AGO) == "unsent"
    assert gmail.send(draft).id == sandbox.gmail.sent[0].id
    assert gmail.fate(draft, "k1", LONG_AGO) != "unsent"
    assert gmail.send(draft) is None
    gmail.discard(draft)
    assert len(sandbox.gmail.sent) == 1


def test_a_send_whose_answer_was_lost_is_not_repeated_and_is_found_by_its_key(sandbox, gmail):
    since, draft = sandbox.clock(), gmail.prepare(letter("k1"))
    sandbox.drop("gmail.drafts.send")
    with pytest.raises(Outage):
        gmail.send(draft)
    assert sandbox.count("gmail.drafts.send") == 1
    sandbox.gmail.sent[0].label_ids.add("TRASH")
    gmail.send(gmail.prepare(letter("k10")))
    assert gmail.fate("r0", "k1", since).id == sandbox.gmail.sent[0].id


def test_a_key_on_a_draft_or_an_incoming_mail_is_not_a_sent_mail(sandbox, gmail):
    gmail.prepare(letter())
    sandbox.gmail.deliver_raw(letter())
    assert gmail.fate("r0", "k1", sandbox.clock() - timedelta(days=1)) == "unknown"


def test_a_search_for_a_key_resumes_after_the_quota_cut_it_short(sandbox, gmail):
    since = sandbox.clock()
    for number in range(4):
        gmail.send(gmail.prepare(letter(f"k{number}")))
    sandbox.fail("gmail.messages.get", 429, retry_after=30, skip=2, times=1)
    with pytest.raises(Outage):
        gmail.fate("r0", "k0", since)
    assert gmail.fate("r0", "k0", since).id == sandbox.gmail.sent[0].id
    assert sandbox.count("gmail.messages.get") == 5


def test_a_send_that_gmail_refuses_keeps_its_draft_until_it_is_deleted(sandbox, gmail):
    draft = gmail.prepare(letter(to="nobody"))
    with pytest.raises(Rejected):
        gmail.send(draft)
    assert len(sandbox.gmail.drafts) == 1
    gmail.discard(draft)
    assert sandbox.gmail.drafts == []


def test_a_reply_lands_in_its_thread_or_goes_out_alone_when_that_is_gone(sandbox, gmail):
    mail = sandbox.gmail.get(sandbox.gmail.deliver("Hi"))
    reply = "In-Reply-To: {0}\r\nReferences: {0}\r\n".format(mail.header("Message-ID")).encode() + letter()
    assert gmail.send(gmail.prepare(reply, mail.thread_id)).thread_id == mail.thread_id
    assert gmail.send(gmail.prepare(reply, "0123")).thread_id != mail.thread_id


def test_a_429_that_names_its_time_in_the_message_is_not_tried_again_before_it(sandbox, gmail):
    at = (sandbox.clock() + timedelta(minutes=15)).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    sandbox.fail("gmail", 429, message=f"User-rate limit exceeded.  Retry after {at}")
    with pytest.raises(Outage) as outage:
        gmail.unread(1)
    assert (round(outage.value.retry_after / 60), sandbox.count("gmail")) == (15, 1)


def test_tidying_leaves_a_persons_draft(sandbox, session):
    gmail = Gmail(session, lambda: sandbox.clock() + timedelta(hours=2))
    gmail.prepare(letter())
    sandbox.gmail.save_draft(b"Subject: Mine\r\n\r\n", None)
    gmail.tidy(keep=())
    assert [draft.subject for draft in sandbox.gmail.drafts] == ["Mine"]


def test_a_spent_quota_is_waited_out_by_googles_clock(tmp_path):
    with Sandbox(clock=lambda: datetime(2031, 1, 5, 2, 0, 20, tzinfo=UTC)) as sandbox:
        sandbox.gmail.units_per_minute = 0
        with pytest.raises(Outage) as outage:
            Gmail(GoogleSession(load_settings(sandbox.write_home(tmp_path)))).unread(1)
    assert outage.value.retry_after == 40
