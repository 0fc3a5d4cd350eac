from functools import partial

import pytest

from agent.channels.gmail.calendar_mail import calendar_hint
from agent.channels.mail.dmarc import GMAIL, check_dmarc
from agent.channels.mail.filter import MailFilter, Verdict, is_automatic
from agent.channels.mail.parse import parse_headers
from agent.channels.mail.sender import Proof
from agent.core.mailbox import RawMail
from agent.core.settings import Settings

SETTINGS = Settings(
    owner={"emails": ["ann@example.com"]},
    google={"calendar_id": "c"},
    mail={"allow": ["bank.com", "news@shop.com"]},
    home=".",
)
FORGED = "From: Ann@example.com\n"
OWNER = f"Authentication-Results: mx.google.com; dmarc=pass header.from=example.com\n{FORGED}"
BOB = "From: bob@x.com\n"


def read(head, *marks, settings=SETTINGS):
    def check(mail, raw):
        return Proof(check_dmarc(mail, [GMAIL]))

    mail_filter = MailFilter(settings, lambda: "Morrow@gmail.com", check, partial(calendar_hint, "c"))
    return mail_filter.read(RawMail("1", "1", None, head.encode(), frozenset(marks)))


def verdict(head, *marks):
    return read(head, *marks)[1]


@pytest.mark.parametrize(
    ("head", "reason"),
    [
        ("From: MAILER-DAEMON", "bounce"),
        ("From: PostMaster@qq.com\nSubject: 来自qq.com的退信", "bounce"),
        (BOB + "Return-Path: <>", "bounce"),
        (BOB + "Content-Type: Multipart/Report; report-type=delivery-status", "bounce"),
        (BOB + "Subject: Undeliverable: Plan", "bounce"),
        (OWNER + "Auto-Submitted: auto-replied (vacation)\nReturn-Path: <>", "auto-reply"),
        (OWNER + "Subject: 自动回复：计划", "auto-reply"),
        (BOB + "Subject: Automatic reply: Plan", "auto-reply"),
        (BOB + "Subject: Out of Office: Plan\nIn-Reply-To: <1@x>", "auto-reply"),
        (BOB + "X-Autoreply: yes", "auto-reply"),
        (BOB + "Precedence: bulk", "list"),
        (BOB + "List-Unsubscribe: <https://x.com>", "list"),
        ("From: no-reply@notbank.com", "list"),
    ],
)
def test_robots_are_noise(head, reason):
    assert is_automatic(parse_headers(head.encode()))
    assert verdict(head) == Verdict("noise", reason)


@pytest.mark.parametrize(
    "header",
    [
        "Subject: Re: Out of office policy\nIn-Reply-To: <1@x>",
        "Subject: Out of office: next week",
        "Subject: Fwd: Undeliverable: Plan",
        "Subject: Re: Automatic reply: Plan",
        "Subject: 自动回复怎么设置",
        "Subject: Auto-reply ideas",
        "Auto-Submitted: no",
        "X-Auto-Response-Suppress: DR, OOF, AutoReply",
        "X-Morrow-Key: copied",
    ],
)
def test_a_person_is_not_taken_for_a_robot(header):
    assert verdict(OWNER + header) == Verdict("owner")
    assert verdict(BOB + header) == Verdict("outsider")


def test_the_owners_post_to_a_list_is_a_persons_but_no_order():
    head = OWNER + "List-Post: <mailto:l@x.com>\nPrecedence: bulk"
    assert not is_automatic(parse_headers(head.encode()))
    assert verdict(head) == Verdict("noise", "list")


def test_an_owner_address_with_no_proof_is_unproven_and_says_why():
    assert verdict(FORGED).kind == "unproven"
    assert "Authentication-Results" in verdict(FORGED).doubt.words("en")


def test_gmails_promotions_tab_never_hides_the_owner():
    assert verdict(OWNER, "promotion") == Verdict("owner")
    assert verdict(BOB, "promotion") == Verdict("noise", "promotion")


@pytest.mark.parametrize(
    ("head", "kind"),
    [
        ("From: noreply@alerts.bank.com", "allowed"),
        ("From: News@shop.com\nList-Id: <news>", "allowed"),
        ("From: other@shop.com\nList-Id: <news>", "noise"),
        ("From: teller@bank.com", "outsider"),
        ("From: Google Calendar <calendar-notification@google.com>", "calendar"),
        (OWNER + "Sender: Google Calendar <calendar-notification@google.com>", "calendar"),
        ("From: morrow@gmail.com", "own"),
        (OWNER + "X-Morrow-Key: k\nAuto-Submitted: auto-generated", "own"),
    ],
)
def test_allowed_calendar_and_own_mail_are_told_apart(head, kind):
    assert verdict(head).kind == kind


@pytest.mark.parametrize(
    "subject",
    [
        "Auto Reply",
        "autoreply.",
        "Out of Office Reply",
        "自动回复",
        "【自动回复】计划",
        "QQ自动回复",
        "Auto-Reply - Plan",
    ],
)
def test_an_away_message_is_known_by_its_subject_alone(subject):
    assert (
        verdict(f"{OWNER}Subject: {subject}") == verdict(f"{BOB}Subject: {subject}") == Verdict("noise", "auto-reply")
    )


def test_the_owner_may_write_about_being_away():
    assert verdict(OWNER + "Subject: Out of office next week") == Verdict("owner")


@pytest.mark.parametrize(
    ("known", "sender", "is_owner"),
    [
        ("first.last@gmail.com", "firstlast@gmail.com", True),
        ("first.last@gmail.com", "First.Last+todo@googlemail.com", True),
        ("ann@icloud.com", "ann+todo@icloud.com", True),
        ("a.nn@outlook.com", "ann@outlook.com", False),
        ("ann@example.com", "ann+todo@example.com", False),
        ("ann@gmail.com", "ann@gmail.com.example.net", False),
    ],
)
def test_another_spelling_is_the_owner_only_where_the_provider_says_so(known, sender, is_owner):
    settings = Settings(owner={"emails": [known]}, home=".")
    head = f"Authentication-Results: mx.google.com; dmarc=pass header.from={sender.partition('@')[2]}\nFrom: {sender}"
    mail, found, _ = read(head, settings=settings)
    assert (found.kind, mail.sender) == (("owner", known) if is_owner else ("outsider", sender))
    assert read(head.replace("=pass", "=fail"), settings=settings)[1].kind != "owner"
