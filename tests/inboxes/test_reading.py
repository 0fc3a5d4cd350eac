import base64
import re
import socket

import pytest
from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError

from agent.inboxes import folder, new_mail, session
from agent.sandbox import call, steps
from agent.store import accounts
from tests.support.inboxes import BO, NEWSLETTER, id_of, ids, own_inbox
from tests.support.mail_servers import HOST, Dovecot

NEW_MAIL = "if new mail: any\nnotify: no"


def search(query):
    return call("search_inbox", query=query)


def subjects(listing):
    return re.findall(r"^id \w+, .*?[>\]a-z]: (.*)$", listing, re.M)


def test_a_search_goes_by_words_sender_date_folder_and_state_and_leaves_no_trace(new_world, inbox, run):
    inbox.receive("Roof", "The invoice is attached.", at=new_world.later(days=-9), attachments=[("a.txt", "Forty")])
    inbox.receive("合同", "请查收下周的报价单。", BO, at=new_world.later(hours=-11))  # 23:00 on the 4th, for the owner
    inbox.receive("Old invoice", folder="Work", at=new_world.later(days=-30))
    inbox.receive("Binned invoice", folder="Trash")
    inbox.receive("Sale", "No invoice here.", **NEWSLETTER, at=new_world.later(hours=-9))
    old = "From: li@example.cn\r\nSubject: GBK\r\nContent-Type: text/plain; charset=gb2312\r\n"
    body = base64.b64encode("发票已寄出".encode("gbk"))
    inbox.deliver_raw(f"{old}Content-Transfer-Encoding: base64\r\n\r\n".encode() + body, at=new_world.later(days=-40))
    before = inbox.state("Work")
    expected = {
        "invoice": ["Sale", "Roof", "Old invoice"],
        "invoice -is:automatic from：ann": ["Roof", "Old invoice"],
        "报价": ["合同"],
        "发票": ["GBK"],
        "roof, invoice?": ["Roof"],
        "合同，报价单。": ["合同"],
        '"roof, invoice"': [],
        "after:2027-01-04 before:2027/01/05": ["合同"],
        "after:2027-01-05 is:automatic": ["Sale"],
        "in:work": ["Old invoice"],
        "in:trash invoice": ["Binned invoice"],
        "is:unread newer_than:10d": ["合同", "Roof"],
        'subject:"x) OR (ALL" {3}': [],
    }

    def model():
        for query, found in expected.items():
            assert subjects((yield search(query))) == found, query
        assert "left out: 1" in (yield search("is:unread"))
        assert "search for is:unread" in (yield search("unread mail"))
        assert "These exist" in (yield search("in:nowhere"))
        assert "newer_than:2d" in (yield search("has:attachment"))
        (roof,) = ids((yield search("subject:roof")))
        assert "Attachment 1: a.txt\n\nThe invoice is attached." in (yield call("read_inbox", id=roof))
        assert "Forty" in (yield call("read_inbox", id=roof, attachment=1))
        assert "Forty" in (yield call("read_file", path=f"inbox/{roof}/a.txt"))
        assert "search_inbox gives ids" in (yield call("read_inbox", id="1:*"))

    assert run(model).grant.read_inbox
    assert inbox.state("Work") == before


def test_a_thread_is_read_in_order_across_folders_and_an_id_outlives_a_move(new_world, inbox, run):
    odd = b"From: ann@example.net\r\nSubject: Lunch\r\nMessage-ID: <a(b{1}@x.example>\r\n\r\nFriday?"
    first = inbox.deliver_raw(odd, at=new_world.later(days=-3))
    mine = inbox.wrote(None, "Saturday is better.", reply_to=first, at=new_world.later(days=-2))
    last = inbox.receive(
        None, "Saturday then.\n\nOn 3 Jan 2027, at 10:00, Me wrote:\n> Saturday is better.", reply_to=mine
    )
    inbox.receive("Re: Lunch", "Another lunch altogether.", BO)

    def model():
        (found,) = ids((yield search('"Saturday then"')))
        inbox.move(last, "Done")
        thread = yield call("read_inbox", id=found, thread=True)
        assert re.findall(r"Friday\?|Saturday \w+|Another", thread) == ["Friday?", "Saturday is", "Saturday then"]

    run(model)


def test_a_task_gets_each_new_mail_once_and_with_none_calls_no_model(new_world, inbox, run):
    seen = []

    def model():
        seen.append(subjects((yield search("is:new"))))

    def look():
        return run(model, NEW_MAIL, "Triage").outcome

    inbox.receive("Last month", at=new_world.later(days=-30))
    first = inbox.receive("First")
    assert look() == "done"
    inbox.receive("Sale", **NEWSLETTER)
    inbox.receive("Receipt", sender="no-reply@shop.example")
    calls = len(new_world.claude.requests)
    assert (look(), len(new_world.claude.requests)) == ("skipped", calls)

    def failing():
        yield search("is:new")
        yield call("give_up", reason="No.")

    inbox.receive("Second")
    assert run(failing, NEW_MAIL, "Triage").outcome == "failed"
    assert look() == "done"
    inbox.move(first, "INBOX")  # which gives it a new UID
    assert look() == "skipped"
    inbox.renumber()
    inbox.receive("Third")
    assert look() == "done"
    assert run(model, "if new mail: from:shop.example\nnotify: no").outcome == "done"
    assert seen[:3] == [["First"], ["Second"], ["Third"]] and sorted(seen[3]) == ["Receipt", "Sale"]


def test_new_mail_past_the_limit_or_during_the_run_waits_for_the_next(inbox, run, monkeypatch):
    monkeypatch.setattr(new_mail, "MAILS_A_LOOK", 2)
    listings = []
    for number in "123":
        inbox.receive(number)

    def model():
        inbox.receive(f"During {len(listings)}")
        listings.append((yield search("is:new is:unread")))

    run(model, NEW_MAIL, "Triage"), run(model, NEW_MAIL, "Triage")
    assert list(map(subjects, listings)) == [["1", "2"], ["3", "During 0"]]
    assert ["next run" in listing for listing in listings] == [True, False]


def test_a_large_folder_is_searched_in_slices_and_what_was_not_reached_is_said(new_world, inbox, run, monkeypatch):
    for name in ("FIRST_SLICE", "SLICE"):
        monkeypatch.setattr(folder, name, 2)
    for number in range(7):
        inbox.receive(f"Mail {number}", at=new_world.later(minutes=number - 9))

    def model():
        assert len(ids((yield search("hello")))) == 7
        monkeypatch.setattr(session, "SEARCH_SECONDS", -1)
        listing = yield search('subject:"Mail 0"')
        assert not ids(listing) and "was not searched: INBOX" in listing

    run(model)


def test_chinese_is_found_on_a_server_that_cannot_search_for_it(inbox, run, monkeypatch):
    real = IMAPClient.search

    def ascii_only(client, criteria, charset=None):
        if charset:
            raise IMAPClientError("SEARCH failed: [BADCHARSET]")
        return real(client, criteria)

    monkeypatch.setattr(IMAPClient, "search", ascii_only)
    inbox.receive("合同", "报价单"), inbox.receive("Other")

    def model():
        listing = yield search("报价")
        assert subjects(listing) == ["合同"] and "only the newest" in listing

    run(model)


def test_a_one_time_code_and_link_never_reach_the_model(new_world, inbox, run):
    body = "Enter 482913, or open https://id.example/l/Zk29fXq81LmN0pRt7Yw3 to go on."
    inbox.receive("482913 is your sign-in code", body, "no-reply@id.example", attachments=[("copy.txt", body)])

    def model():
        (found,) = ids((yield search("from:id.example")))
        for more in ({}, {"thread": True}, {"attachment": 1}):
            assert "to go on" in (yield call("read_inbox", id=found, **more))
        assert "copy.txt" not in (yield call("list_files"))

    run(model)
    assert not re.search("482913|Zk29", new_world.claude.requests[-1].text)


def test_several_accounts_are_searched_together_and_answered_apart(new_world, dovecot, inbox, run):
    with own_inbox(new_world, dovecot, "work") as work:
        inbox.receive("Home invoice"), work.receive("Work invoice")

        def model():
            assert subjects((yield search("invoice account:mine"))) == ["Home invoice"]
            listing = yield search("invoice")
            assert len(ids(listing)) == 2
            yield call("draft_reply", id=id_of(listing, "Work invoice"), body="Paid.")
            assert "Name the account" in (yield call("draft_mail", to=[BO], subject="Hi", body="Hi."))

        run(model)
        assert (inbox.subjects("Drafts"), work.subjects("Drafts")) == ([], ["Re: Work invoice"])


def faults(world):
    return [check.name for check in world.services.status.health().faults]


@pytest.mark.parametrize("description", [NEW_MAIL, "notify: no"])
def test_an_account_that_is_down_makes_its_task_wait_shows_in_health_and_stops_nothing_else(
    new_world, dovecot, description
):
    world = new_world
    with Dovecot() as server, own_inbox(world, server) as inbox:
        world.boot()
        inbox.receive("Hello")
        world.claude.script = lambda request: steps(search("is:new"))(request) if "Look" in request.prompt else "Done."
        server.stop()
        world.tick(6)
        assert faults(world) == ["account-mine"]
        world.task("Look", description), world.task("Other", "notify: no")
        world.tick(3)
        assert (world.run("Look").outcome, world.run("Look").attempts, world.run("Other").outcome) == (None, 0, "done")
        assert "The account mine" in world.run("Look").waiting
        server.start()
        world.tick(2)
        assert (world.run("Look").outcome, faults(world)) == ("done", [])
        assert subjects(world.claude.requests[-1].results[0]) == ["Hello"]


def test_tasks_do_not_each_wait_for_a_server_that_hangs_and_go_on_once_it_answers(new_world, monkeypatch):
    world, waits, log_in = new_world, [], IMAPClient.__init__
    monkeypatch.setattr(accounts, "SLOW_SECONDS", 0.5)
    with Dovecot() as server, own_inbox(world, server, timeout_seconds=1) as inbox:
        world.boot()
        inbox.receive("Hello")
        server.stop()
        world.stopped.add("accounts")
        monkeypatch.setattr(IMAPClient, "__init__", lambda *given, **more: waits.append(1) or log_in(*given, **more))
        with socket.create_server((HOST, server.port)):  # it takes calls, and never says a word
            for number in range(4):
                world.task(f"Look {number}", NEW_MAIL)
            world.tick(4)
        assert (len(waits), faults(world)) == (1, ["account-mine"])
        assert all("The account mine" in run.waiting for run in world.runs())
        server.start()
        world.stopped.clear()
        world.tick(6)
        assert ([run.outcome for run in world.runs()], faults(world)) == (["done"] * 4, [])


def test_a_wrong_password_is_named_and_not_tried_at_every_tick(new_world, inbox):
    new_world.configure(accounts={"mine": inbox.settings | {"password": "wrong-password"}}).boot()
    logins = inbox.smtp.logins
    new_world.tick(8)
    (fault,) = new_world.services.status.health().faults
    assert "accounts.mine.password" in fault.fix and inbox.smtp.logins == logins


def test_with_no_inbox_nothing_of_it_is_offered_and_a_task_that_waits_for_mail_is_refused(world):
    world.task("Triage", NEW_MAIL), world.task("Other", "notify: no")
    world.tick()
    (request,) = world.claude.requests
    assert "inbox" not in " ".join(request.tools) + request.system.replace("own inbox", "")
    assert (world.run("Triage").outcome, "connect account" in world.run("Triage").error) == ("refused", True)
