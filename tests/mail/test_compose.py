import email
import email.policy

import pytest

from agent.channels.mail.compose import (
    KEPT_REFERENCES,
    MAX_BODY,
    MAX_RECIPIENT,
    MAX_RECIPIENTS,
    compose,
    read_addresses,
)
from agent.channels.mail.filter import is_automatic
from agent.channels.mail.parse import parse_mail
from agent.core.channel import Thread
from agent.core.errors import InputError
from agent.core.mailbox import KEY_HEADER


def write(**changes):
    return compose(
        **{"key": "k", "sender": "", "to": ["a@x.com"], "subject": "S", "body": "B", "thread": None} | changes
    )


def thread(**changes):
    return Thread(**{"id": "t", "sender": "a@x.com", "subject": "计划", "reply_to": "<new@x>"} | changes)


def html(body):
    return email.message_from_bytes(write(body=body), policy=email.policy.default).get_body(["html"]).get_content()


def test_a_mail_reads_back_as_written_and_is_marked_automatic():
    key, subject = "task:" + "a" * 200, "明天的计划" * 20
    content = write(key=key, sender="M@x.com", to=["B <B@x.com>", "a@x.com"], subject=subject, body="**你好**")
    mail = parse_mail(content)
    assert (mail.sender, mail.to, mail.subject, mail.text) == ("m@x.com", ("a@x.com", "b@x.com"), subject, "**你好**")
    assert email.message_from_bytes(content)[KEY_HEADER] == key
    assert is_automatic(mail) and mail.header("X-Auto-Response-Suppress") == "All"
    assert content.isascii() and b"\n" not in content.replace(b"\r\n", b"")


def test_with_no_sender_gmail_is_left_to_fill_it_in():
    assert "from" not in parse_mail(write()).headers


@pytest.mark.parametrize(("subject", "answer"), [("计划", "Re: 计划"), ("RE: Plan", "RE: Plan")])
def test_an_answer_is_threaded(subject, answer):
    mail = parse_mail(write(thread=thread(subject=subject, references=["<old@x>"])))
    assert (mail.subject, mail.header("In-Reply-To")) == (answer, "<new@x>")
    assert mail.header("References") == "<old@x> <new@x>"


def test_a_long_thread_keeps_its_first_and_latest_references():
    earlier = [f"<{n}@x>" for n in range(KEPT_REFERENCES)]
    assert parse_mail(write(thread=thread(references=earlier))).references == (earlier[0], *earlier[2:], "<new@x>")


def test_markdown_becomes_html_with_no_markup_or_image_of_its_own():
    page = html("**b**\n\n|a|\n|-|\n|1|\n\n<img src=x> ![i](https://x.com/i.png) [j](javascript:alert(1))")
    assert "<strong>b</strong>" in page and "<td>1</td>" in page and "&lt;img src=x&gt;" in page
    assert "<img" not in page and 'href="javascript' not in page


@pytest.mark.parametrize(
    "trick", ["\r\nBcc: e@y.com", "\u2028Bcc: e@y.com", "=?utf-8?q?=0D=0ABcc:_e@y.com?=", "\ud800"]
)
def test_nothing_in_a_subject_or_an_id_becomes_a_header(trick):
    fields = {"subject": trick, "reply_to": f"<a{trick}>", "references": (f"<b{trick}>",)}
    for content in write(subject=trick, body=trick), write(thread=thread().model_copy(update=fields)):
        assert set(parse_mail(content).headers) == set(parse_mail(write()).headers)


def test_a_key_cannot_hold_a_line_break():
    with pytest.raises(ValueError, match="key"):
        write(key="k\nBcc: e@y.com")


def test_addresses_come_back_bare_lower_case_unique_and_sorted():
    assert read_addresses(['"Lee, B" <B@x.com>', " a@x.com ", "李雷 <b@X.com>"]) == ("a@x.com", "b@x.com")


@pytest.mark.parametrize(
    "value",
    [
        "",
        "ann",
        "a@x.com, b@x.com",
        "a@x.com <b@x.com>",
        "A <a@x.com>, B <b@x.com>",
        "a@x.com\nBcc: e@y.com",
        "=?utf-8?q?e=40y.com=2C?=@x.com",
        "\u212a@x.com",
        "<a@x.com>".rjust(MAX_RECIPIENT + 1, "a"),
    ],
)
def test_an_item_that_is_not_one_address_is_refused(value):
    with pytest.raises(InputError, match="not exactly one"):
        write(to=[value])


def test_recipients_and_the_body_have_limits():
    many = [f"a{n}@x.com" for n in range(MAX_RECIPIENTS)]
    assert len(parse_mail(write(to=many, body="a" * MAX_BODY)).to) == MAX_RECIPIENTS
    for changes in {"to": []}, {"to": [*many, "b@x.com"]}, {"body": "a" * (MAX_BODY + 1)}:
        with pytest.raises(InputError):
            write(**changes)
