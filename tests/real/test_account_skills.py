"""Each shipped skill for the owner's accounts, on Dovecot and Radicale, with a scripted model that takes its steps."""

import json
import re

import pytest
from typer.testing import CliRunner

from agent.admin.doctor.run import examine
from agent.cli import context
from agent.cli.main import app
from agent.core.home import load_settings
from agent.knowledge.skills import SHIPPED
from agent.sandbox import call
from agent.wiring import Services
from tests.support.appointments import DavUser, OwnCalDavCalendar, jan
from tests.support.calendars import on_calendar
from tests.support.inboxes import ANN, BO, NEWSLETTER, OwnInbox, id_of, ids, own_inbox
from tests.support.mail_servers import OWNER, Dovecot, MailAccount
from tests.support.radicale import RadicaleServer


@pytest.fixture(scope="module")
def dovecot():
    with Dovecot() as server:
        yield server


@pytest.fixture(scope="module")
def radicale(tmp_path_factory):
    with RadicaleServer(tmp_path_factory.mktemp("radicale")) as server:
        yield server


@pytest.fixture
def world(new_world, dovecot, radicale):
    world, user = new_world, DavUser(radicale)
    book = user.address_book("FN:Ann Lee\nEMAIL:ann@example.net")
    with MailAccount(dovecot, lambda: world.now) as world.mail, own_inbox(world, dovecot) as world.inbox:
        world.configure(mailbox=world.mail.settings, accounts={"home": user.login | {"carddav_url": book.url}})
        world.diary = OwnCalDavCalendar(world, user.calendar("Personal"))
        with on_calendar(world, "caldav", radicale):
            world.boot()
            yield world


def start(world, skill, model, words=""):
    """`model` yields calls and is sent their results. It may use only tools that the skill names."""
    text, moves = (SHIPPED / skill / "SKILL.md").read_text(), model()
    world.failures = []

    def script(request):
        try:
            assert text.rpartition("\n\n")[2].strip() in request.prompt and not request.errors, request.errors
            named = set(re.findall(r"`([a-z]+_[a-z_]+)`", text)) - {"their_zone"}
            (use_tool,) = (each for each in request.body["tools"] if each["name"] == "use_tool")
            assert named <= {*request.tools, *use_tool["description"].split()}
            move = moves.send(request.results[0] if request.turn else None)
            name, arguments = move.content[0]["name"], json.dumps(move.content[0]["input"])
            assert f"`{name}`" in text
            return move if name in request.tools else call("use_tool", name=name, arguments=arguments)
        except StopIteration as end:
            return end.value
        except Exception as error:
            world.failures.append(error)
            return "Failed."

    world.claude.script = script
    world.phone.add("Job", world.now + world.settings.tick, f"skill: {skill}\n\n{words}")
    return go_on(world)


def go_on(world):
    """Returns the latest that Morrow has sent."""
    world.tick(3)
    if world.failures:
        raise world.failures[0]
    return world.mail.sent[-1]


def approve(world):
    request = [mail for mail in world.mail.sent if re.search(r"approve \w{6}", mail.text)][-1]
    world.mail.deliver(re.search(r"approve \w{6}", request.text)[0], reply_to=request)
    return go_on(world)


def test_inbox_triage(world):
    world.inbox.receive("Lunch tomorrow at noon?"), world.inbox.receive("Sale", **NEWSLETTER)
    world.diary.add("Dentist", jan(6, 11), minutes=120)

    def model():
        (lunch,) = ids((yield call("search_inbox", query="is:new")))
        yield call("read_inbox", id=lunch)
        free = yield call("find_free_time", start="2027-01-06", end="2027-01-06")
        yield call("sort_inbox", ids=[lunch], action="flag")
        yield call("draft_reply", id=lunch, body=f"I am free from {re.findall(r'1[23]:00', free)[0]}.")
        return "Ann asks about lunch. A draft is waiting."

    assert "A draft is waiting" in start(world, "inbox-triage", model).text
    assert world.inbox.state() == [("INBOX", "Lunch tomorrow at noon?", "\\Flagged"), ("INBOX", "Sale")]
    assert [mail.text.strip() for mail in world.inbox.mails("Drafts")] == ["I am free from 13:00."]
    calls = len(world.claude.requests), len(world.mail.sent)
    start(world, "inbox-triage", model)
    assert (len(world.claude.requests), len(world.mail.sent)) == calls


def test_morning_briefing(world):
    world.inbox.receive("Sign by noon"), world.inbox.receive("Old news", at=world.later(days=-3))
    world.diary.add("Board meeting", jan(5, 14), location="Room 4")

    def model():
        day = yield call("list_events", start="2027-01-04", end="2027-01-06", details=True)
        mail = yield call("search_inbox", query="in:inbox newer_than:1d")
        yield call("reply", body=f"{day}\n{mail}")
        return "Sent."

    briefing = start(world, "morning-briefing", model)
    assert all(words in briefing.text for words in ("Board meeting", "Room 4", "Sign by noon"))
    assert (briefing.to, "Old news" in briefing.text, len(world.mail.sent)) == ([OWNER], False, 1)


def test_meeting_prep(world):
    world.diary.add("Budget", jan(5, 11), guests={"ann@example.net": "ACCEPTED"})
    asked = world.inbox.receive("Budget", attachments=[("agenda.txt", "1. Travel")], at=world.later(days=-2))
    world.inbox.wrote(None, "I owe you the figures.", reply_to=asked)

    def model():
        day = yield call("list_events", start="2027-01-05", end="2027-01-06", details=True)
        guest = re.search(r"\w+@example\.net", day)[0]
        (mail,) = ids((yield call("search_inbox", query=f"from:{guest} newer_than:60d")))
        return (yield call("read_inbox", id=mail, thread=True)) + (yield call("read_inbox", id=mail, attachment=1))

    brief = start(world, "meeting-prep", model).text
    assert "I owe you the figures." in brief and "1. Travel" in brief


def test_chase_replies(world):
    inbox, week_ago = world.inbox, {"at": world.later(days=-7)}
    inbox.receive(None, reply_to=inbox.wrote("Answered", **week_ago), folder="Archive")
    inbox.receive("Away", reply_to=inbox.wrote("Quote", to=BO, **week_ago), headers={"Auto-Submitted": "auto-replied"})
    inbox.wrote(None, reply_to=inbox.wrote("Reminded yesterday", **week_ago), at=world.later(days=-1))
    inbox.wrote("Too fresh")

    def model():
        listing = yield call("search_inbox", query="is:unanswered newer_than:21d older_than:3d")
        assert ids(listing) == [id_of(listing, "Quote")]
        yield call("draft_reply", id=ids(listing)[0], body="Any news on the quote?")
        return "One reminder is waiting."

    start(world, "chase-replies", model)
    assert [(mail.subject, mail.to) for mail in inbox.mails("Drafts")] == [("Re: Quote", [BO])]


def test_find_a_time(world):
    world.diary.add("Workshop", jan(7, 9), minutes=300)

    def model():
        address = re.search(r"<(\S+@\S+)>", (yield call("find_person", name="Ann")))[1]
        free = yield call("find_free_time", start="2027-01-07", end="2027-01-07")
        yield call("send_mail", to=[address], subject="A time", body=f"Would this suit? {free}")
        answer = yield call("wait_for_reply", until="2027-01-08T10:00")
        hour = re.search(r"Thursday at (\d\d)", answer)[1]
        span = {"start": f"2027-01-07T{hour}:00", "end": f"2027-01-07T{hour}:30"}
        yield call("add_appointment", title="Ann", **span, invite=[address])
        return "It waits for your approval."

    start(world, "find-a-time", model, "With Ann, on Thursday.")
    approve(world)
    (offer,) = [mail for mail in world.mail.sent if mail.to == ["ann@example.net"]]
    assert "14:00" in offer.text
    world.mail.deliver("Thursday at 15, please.", sender=ANN, reply_to=offer)
    go_on(world)
    assert len(world.diary.entries()) == 1
    approve(world)
    assert world.diary.entries()[1] == ("Ann", "07 15:00", "07 15:30", ("ann@example.net",))


def test_connect_tries_an_account_saves_it_and_adds_its_daily_tasks_once(new_world, dovecot, radicale, monkeypatch):
    world, user = new_world, DavUser(radicale)
    monkeypatch.setattr(context, "open_services", lambda: Services(load_settings(), clock=lambda: world.now))

    def morrow(*words, input=None):
        result = CliRunner().invoke(app, ["connect", "account", *words], input=input)
        return result.output + str(result.exception or "")

    def doctor():
        findings = examine(world.home, lambda: Services(load_settings()), timeout=30)
        return [(each.check, each.level) for each in findings if each.check.startswith("account")]

    world.boot()
    with OwnInbox(dovecot, lambda: world.now) as inbox:
        given = inbox.settings
        words = [inbox.address, "--imap-url", given["imap_url"], "--smtp-url", given["smtp_url"], "--tasks"]
        assert "was not connected" in morrow(*words, input="wrong-password\n") and not load_settings().accounts
        assert "runs daily at 07:30" in morrow(*words, input=f"{given['password']}\n")
        assert "on the calendar already" in morrow(*words, "--password", given["password"])
        login = ("--username", user.name, "--password", user.login["password"])
        assert "Its calendars answer" in morrow("--caldav-url", user.calendar("Personal").url, "--name", "dav", *login)
        assert given["password"] not in (world.home / "morrow.toml").read_text()
        assert doctor() == [("account example", "ok"), ("account example", "ok"), ("account dav", "ok")]
        world.restart()
        world.claude.script = lambda request: "Done."
        for day in range(2):
            world.now = jan(6 + day, 7, 30)
            world.tick(2)
    runs = [(run.title, run.outcome) for run in world.runs()]
    assert sorted(runs) == [("Inbox triage", "skipped")] * 2 + [("Morning briefing", "done")] * 2
    assert ("account example", "fault") in doctor()  # its SMTP server has stopped
