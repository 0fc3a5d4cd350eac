from datetime import UTC, datetime, timedelta

import pytest

from agent.channels.gmail.mailbox import Gmail
from agent.core.errors import Outage, Rejected
from agent.core.mailbox import ACTING, HANDLED, KEY_HEADER

NEW = f"-label:{HANDLED}"


def letter(key="k1", to="owner@example.com"):
    return f"To: {to}\r\nSubject: Hello\r\n{KEY_HEADER}: {key}\r\n\r\nHi\r\n".encode()


def forget_label(sandbox, name):
    label_id = sandbox.gmail.label_id(name)
    del sandbox.gmail.label_names[label_id]
    for mail in sandbox.gmail.by_id.values():
        mail.label_ids.discard(label_id)
    sandbox.gmail.label_names["Label_other"] = "Other"  # so that the next label gets a new id


def test_an_idle_look_at_the_inbox_is_one_call(sandbox, gmail):
    assert gmail.search(NEW, 50, inbox=True) == []
    assert [call.name for call in sandbox.calls] == ["gmail.messages.list"]


def test_a_search_pages_newest_first_and_a_label_goes_in_batches(sandbox, gmail):
    ids = [sandbox.gmail.deliver_raw(b"Subject: x\r\n\r\n") for _ in range(1001)]
    assert gmail.search(NEW, 600, inbox=True) == ids[::-1][:600]
    assert sandbox.count("gmail.messages.list") == 2
    gmail.label(ids, add=[HANDLED])
    assert sandbox.count("gmail.messages.batchModify") == 2
    assert gmail.search(NEW, 600, inbox=True) == []


def test_a_mail_is_fetched_byte_for_byte_with_its_labels_by_name(sandbox, gmail):
    raw, at = b"Subject: x\r\n\r\n\xff\xfe\xfb?>", datetime(2027, 1, 5, tzinfo=UTC)
    mail = gmail.fetch(sandbox.gmail.deliver_raw(raw, labels=[ACTING, "CATEGORY_PROMOTIONS", "Receipts"], at=at))
    assert (mail.content, mail.received) == (raw, at)
    assert (mail.marks, mail.folder) == ({"promotion", "acting"}, "inbox")
    assert gmail.fetch("0123") is None


def test_labels_are_made_once_and_a_mail_that_is_gone_is_passed_over(sandbox, gmail):
    mail = sandbox.gmail.deliver("Hi")
    gmail.label([mail], add=[ACTING])
    gmail.label(["0123", mail], add=[HANDLED], remove=["UNREAD", ACTING, "never-made"])
    assert sandbox.gmail.labels(mail) == {"INBOX", HANDLED}
    sandbox.calls.clear()
    gmail.label([mail], add=[HANDLED], remove=[ACTING])
    assert sandbox.count() == 1


def test_a_batch_refused_over_one_missing_mail_still_labels_the_rest(sandbox, gmail):
    mail = sandbox.gmail.deliver("Hi")
    sandbox.fail("gmail.messages.batchModify", 400)
    gmail.label(["0123", mail], add=[HANDLED])
    assert HANDLED in sandbox.gmail.labels(mail)


def test_a_deleted_label_is_made_again_and_other_workers_recognise_it(sandbox, session, gmail):
    mail, other = sandbox.gmail.deliver("Hi"), Gmail(session)
    gmail.label([mail], add=[HANDLED])
    assert HANDLED in other.fetch(mail).labels
    forget_label(sandbox, HANDLED)
    gmail.label([mail], add=[HANDLED])
    assert HANDLED in other.fetch(mail).labels


def test_a_renamed_label_is_replaced_once_the_list_is_read_again(sandbox, gmail, monkeypatch):
    monkeypatch.setattr("agent.channels.gmail.labels.CACHE_SECONDS", 0)
    mail = sandbox.gmail.deliver("Hi")
    gmail.label([mail], add=[HANDLED])
    sandbox.gmail.label_names[sandbox.gmail.label_id(HANDLED)] = "Done"
    gmail.label([mail], add=[HANDLED])
    assert gmail.search(NEW, 5) == []


def test_two_workers_may_make_the_same_label_at_once(sandbox, gmail):
    mail = sandbox.gmail.deliver("Hi")
    sandbox.before("gmail.labels.create", lambda: sandbox.gmail.label_id(HANDLED))
    gmail.label([mail], add=[HANDLED])
    assert HANDLED in sandbox.gmail.labels(mail)


def test_a_draft_is_sent_once_and_then_is_gone(sandbox, gmail):
    draft = gmail.create_draft(letter())
    assert gmail.has_draft(draft)
    assert gmail.send_draft(draft).id == sandbox.gmail.sent[0].id
    assert not gmail.has_draft(draft)
    assert gmail.send_draft(draft) is None
    gmail.delete_draft(draft)
    assert len(sandbox.gmail.sent) == 1


def test_a_send_whose_answer_was_lost_is_not_repeated_and_is_found_by_its_key(sandbox, gmail):
    since, draft = sandbox.clock(), gmail.create_draft(letter("k1"))
    sandbox.drop("gmail.drafts.send")
    with pytest.raises(Outage):
        gmail.send_draft(draft)
    assert sandbox.count("gmail.drafts.send") == 1
    sandbox.gmail.sent[0].label_ids.add("TRASH")
    gmail.send_draft(gmail.create_draft(letter("k10")))
    assert gmail.find_sent("k1", since).id == sandbox.gmail.sent[0].id


def test_a_key_on_a_draft_or_an_incoming_mail_is_not_a_sent_mail(sandbox, gmail):
    gmail.create_draft(letter())
    sandbox.gmail.deliver_raw(letter())
    assert gmail.find_sent("k1", sandbox.clock() - timedelta(days=1)) is None


def test_a_search_for_a_key_resumes_after_the_quota_cut_it_short(sandbox, gmail):
    since = sandbox.clock()
    for number in range(4):
        gmail.send_draft(gmail.create_draft(letter(f"k{number}")))
    sandbox.fail("gmail.messages.get", 429, retry_after=30, skip=2, times=1)
    with pytest.raises(Outage):
        gmail.find_sent("k0", since)
    assert gmail.find_sent("k0", since).id == sandbox.gmail.sent[0].id
    assert sandbox.count("gmail.messages.get") == 5


def test_a_send_that_gmail_refuses_keeps_its_draft_until_it_is_deleted(sandbox, gmail):
    draft = gmail.create_draft(letter(to="nobody"))
    with pytest.raises(Rejected):
        gmail.send_draft(draft)
    assert len(sandbox.gmail.drafts) == 1
    gmail.delete_draft(draft)
    assert sandbox.gmail.drafts == []


def test_a_reply_lands_in_its_thread_or_goes_out_alone_when_that_is_gone(sandbox, gmail):
    mail = sandbox.gmail.get(sandbox.gmail.deliver("Hi"))
    reply = "In-Reply-To: {0}\r\nReferences: {0}\r\n".format(mail.header("Message-ID")).encode() + letter()
    assert gmail.send_draft(gmail.create_draft(reply, mail.thread_id)).thread_id == mail.thread_id
    assert gmail.send_draft(gmail.create_draft(reply, "0123")).thread_id != mail.thread_id
