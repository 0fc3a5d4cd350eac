import os

import pytest
from imapclient import IMAPClient
from typer.testing import CliRunner

from agent.cli.main import app
from agent.pipeline.reconcile import AUDITED
from agent.sandbox import call
from agent.web.app import create_app
from tests.clones.scenes import question, told
from tests.support.gmail_imap import GmailImap
from tests.support.inboxes import BO, id_of, ids, own_inbox
from tests.support.mail_servers import Dovecot

FOLDERS = ("Archive", "Drafts", "Work")
SEARCH = call("search_inbox", query="")


def sort(mail_ids, action, name=""):
    return call("sort_inbox", ids=[mail_ids] if isinstance(mail_ids, str) else mail_ids, action=action, name=name)


def undo(world, run):
    result = world.services.undo_inbox_changes(run)
    return result.reverted, result.left


def tidy_up():
    listing = yield SEARCH
    one, two = id_of(listing, "One"), id_of(listing, "Two")
    for step in (("archive",), ("label", "待办 soon"), ("read",)):
        assert (yield sort(one, *step)) == "Done for 1."
    yield sort([one, two], "flag")
    yield sort(two, "move", "work")
    yield call("draft_reply", id=one, body="Thanks.")
    assert ids((yield call("search_inbox", query='label:"待办 soon"'))) == [one]


@pytest.fixture
def untidy(inbox):
    inbox.receive("One"), inbox.receive("Two"), inbox.receive("Filed", folder="Work"), inbox.receive("Doomed")
    with inbox.client() as client:
        client.uid("STORE", "2", "+FLAGS", "\\Flagged")
        client.uid("STORE", "3", "+FLAGS", "\\Deleted")  # by another app, which has not purged it
    return inbox.state(*FOLDERS)


@pytest.mark.parametrize("has_move", [True, False])
def test_a_runs_changes_are_made_and_undone_exactly(new_world, inbox, untidy, run, monkeypatch, has_move):
    real = IMAPClient.has_capability
    monkeypatch.setattr(
        IMAPClient, "has_capability", lambda client, name: (has_move or name != "MOVE") and real(client, name)
    )
    done = run(tidy_up)
    assert inbox.state(*FOLDERS) == [
        ("Archive", "One", "&X4VSng-_soon", "\\Flagged", "\\Seen"),
        ("Drafts", "Re: One", "\\Draft", "\\Seen"),
        ("INBOX", "Doomed", "\\Deleted"),
        ("Work", "Filed"),
        ("Work", "Two", "\\Flagged"),
    ]
    assert (undo(new_world, done), undo(new_world, done)) == ((6, 0), (0, 0))
    assert (inbox.state(*FOLDERS), inbox.subjects("Trash")) == (untidy, ["Re: One"])


def test_the_button_and_the_command_undo_but_leave_what_the_owner_has_touched(new_world, inbox, untidy, run):
    done = run(tidy_up, title="Tidy")
    with inbox.client("Work") as client:
        client.create("Kept")
        client.uid("MOVE", "2", "Kept")
    listed = CliRunner().invoke(app, ["undo", "Tidy", "--list"]).output
    assert "Moved to Archive: One" in listed and inbox.subjects("Archive") == ["One"]
    page = create_app(new_world.configure(web={"token": "web-token"}).services).test_client()
    page.environ_base["HTTP_AUTHORIZATION"] = "Bearer web-token"
    assert "/undo/" in page.get(f"/runs/{done.id}").text
    assert page.post(f"/undo/{done.id}").status_code == 303
    after = page.get(f"/runs/{done.id}").text
    assert "/undo/" not in after and "left as you changed it" in after
    assert (inbox.subjects(), inbox.subjects("Kept")) == (["Doomed", "One"], ["Two"])
    assert "no change to your mail" in CliRunner().invoke(app, ["undo", "Tidy"]).output


def test_no_action_deletes_and_a_run_stops_at_its_cap(new_world, inbox, run):
    new_world.configure(accounts={"mine": inbox.settings | {"max_changes": 2}})
    for folder in ("", "", "", "Trash", "Trash.Old", "Junk", "Deleted Messages"):
        inbox.receive(f"In {folder}", folder=folder)

    def model():
        found = ids((yield call("search_inbox", query="in:inbox")))
        assert "Wrong arguments" in (yield sort(found, "delete"))
        for name in ("trash", "Trash.Old", "spam", "Deleted Messages"):
            assert "is never moved" in (yield sort(found, "move", name))
        for name in ("\\Deleted", "$Junk", "Junk", "x) \\Deleted (", "a\r\nb"):
            assert "Not done" in (yield sort(found, "label", name))
        assert "2 changes" in (yield sort(found, "flag"))
        assert "2 changes" in (yield call("draft_reply", id=found[0], body="Hi."))

    run(model)
    assert sorted(flags for _, _, *flags in inbox.state("Drafts")) == [[], ["\\Flagged"], ["\\Flagged"]]


def test_a_draft_is_threaded_and_addressed_as_a_mail_app_would_and_made_once(inbox, run):
    first = inbox.wrote("报价", headers={"Cc": BO})
    copied = {
        "Reply-To": "desk@example.net",
        "To": f"{inbox.address}, cy@example.net",
        "Cc": f"{BO}, owner@example.com",
    }
    answer = inbox.receive("回复：报价", reply_to=first, headers=copied)

    def model():
        listing = yield SEARCH
        yield call("draft_reply", id=id_of(listing, "回复：报价"), body="好的，\n谢谢。", all=True)
        assert "already" in (yield call("draft_reply", id=id_of(listing, "回复：报价"), body="Other words."))
        yield call("draft_reply", id=id_of(listing, "报价"), body="A reminder.")

    def next_task():
        found = id_of((yield SEARCH), "回复：报价")
        assert "Not drafted" in (yield call("draft_reply", id=found, body="Again."))

    run(model), run(next_task)
    draft, reminder = inbox.mails("Drafts")
    assert (draft.subject, draft.text.strip(), draft.addresses("From")) == (
        "回复：报价",
        "好的，\n谢谢。",
        [inbox.address],
    )
    assert (draft.addresses("To"), draft.addresses("Cc")) == (["desk@example.net"], ["cy@example.net", BO])
    assert draft.header("In-Reply-To") == answer.header("Message-ID")
    assert draft.header("References").split() == [first.header("Message-ID"), answer.header("Message-ID")]
    assert not [name for name, _ in draft.fields if name.startswith(("X-", "Auto-"))]
    assert (reminder.addresses("To"), reminder.addresses("Cc"), inbox.sent) == (["ann@example.net"], [], [])


MARKED = "namespace inbox {\n inbox = yes\n mailbox Kladde {\n special_use = \\Drafts\n auto = create\n }\n}"
PREFIXED = "namespace inbox {\n inbox = yes\n prefix = INBOX.\n}"


@pytest.mark.parametrize(
    ("config", "existing", "folder"),
    [(MARKED, "Drafts", "Kladde"), ("", "&g0l6P3ux-", "&g0l6P3ux-"), (PREFIXED, "", "INBOX.Drafts")],
)
def test_drafts_is_found_by_its_mark_or_its_name_or_is_made(new_world, dovecot, run, config, existing, folder):
    def model():
        yield call("draft_mail", to=[BO], subject="Hi\r\nBcc: x@example.net", body="Hi.")

    with Dovecot(extra=config) as server, own_inbox(new_world, server) as inbox:
        new_world.boot()
        inbox.receive("Old", folder=existing)
        run(model)
        (draft,) = [mail for mail in inbox.mails(folder) if "\\Draft" in mail.label_ids]
        assert (draft.subject, draft.header("Bcc")) == ("Hi Bcc: x@example.net", "")


def ask_to_send(inbox, run):
    def model():
        (found,) = ids((yield SEARCH))
        yield call("write_file", path="terms.txt", text="Net 30")
        assert "Held" in (yield call("draft_reply", id=found, body="*Agreed*", send=True, attachments=["terms.txt"]))

    inbox.receive("Terms")
    run(model)


def test_the_audit_keeps_the_attachments_of_held_mail_as_the_owner(new_world, inbox, run):
    ask_to_send(inbox, run)
    (attachment,) = (new_world.home / "attachments").iterdir()
    os.utime(attachment, (0, 0))
    new_world.services.flags.clear(AUDITED)
    new_world.tick()
    assert attachment.read_text() == "Net 30"


def test_mail_as_the_owner_waits_even_for_a_trusted_address_and_is_filed_once(new_world, inbox, run):
    new_world.configure(mail={"trusted": ["ann@example.net"]})
    ask_to_send(inbox, run)
    new_world.tick(2)
    assert inbox.sent == [] and "To: ann@example.net\nSubject: Re: Terms\nAttachments: terms.txt" in told(new_world)
    inbox.smtp.answers["DATA"].append("451 4.3.0 Later")
    for _ in range(2):
        new_world.gmail.deliver(f"approve {question(new_world)[1]}")
        new_world.tick(3)
    (sent,), (copy,) = inbox.sent, inbox.mails("Sent")
    assert (sent.envelope_to, sent.text.strip(), copy.raw) == (["ann@example.net"], "*Agreed*", sent.raw)
    assert [part.get_content() for part in sent.headers.iter_attachments()] == ["Net 30"]


def test_a_send_whose_answer_is_lost_is_not_repeated_and_the_owner_is_told(new_world, inbox, run):
    ask_to_send(inbox, run)
    new_world.tick()
    inbox.smtp.answers["DATA"].append("hang up")
    code = question(new_world)[1]
    new_world.gmail.deliver(f"approve {code}")
    new_world.tick(8)
    assert (len(inbox.sent), new_world.services.approvals.table.get(code).state) == (1, "in doubt")
    assert told(new_world).count("*Agreed*") == 2


def test_on_gmail_labels_and_the_archive_are_gmails_own(new_world, run):
    with GmailImap(lambda: new_world.now) as gmail:
        new_world.configure(accounts={"gmail": gmail.settings}).boot()
        one, two = gmail.receive("One"), gmail.receive("Two", labels=("\\Inbox", "2027"))
        gmail.receive("Earlier", labels=(), thread=one.thread)

        def model():
            listing = yield call("search_inbox", query="is:new")
            first, second = id_of(listing, "One"), id_of(listing, "Two")
            assert "label:2027" in listing and "About Earlier" in (yield call("read_inbox", id=first, thread=True))
            yield sort(first, "label", "待办")
            yield sort(first, "archive")
            yield sort(second, "move", "receipts")
            assert "Not done" in (yield sort(second, "label", "[Gmail]/Bin"))
            assert "Not done" in (yield sort(second, "move", "Bin"))
            yield call("draft_reply", id=first, body="Thanks.")
            assert ids((yield call("search_inbox", query="label:待办"))) == [first]
            assert len(ids((yield SEARCH))) == 3

        done = run(model)
        assert [each.labels for each in gmail.messages] == [{"&X4VSng-"}, {"2027", "Receipts"}, set(), {"\\Draft"}]
        assert undo(new_world, done) == (5, 0)
        assert (one.labels, two.labels, one.flags) == ({"\\Inbox"}, {"\\Inbox", "2027"}, set())
        assert gmail.messages[-1].labels == {"\\Trash"}
