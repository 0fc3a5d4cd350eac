import base64
from contextlib import suppress
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.channels.mail import parse
from agent.channels.mail.parse import parse_headers, parse_mail
from agent.core.errors import InputError
from agent.text.html import MAX_TAGS

HEAD = b"From: Ann <Ann@Example.com>\nSubject: Hello\n"


def html(markup):
    return parse_mail(HEAD + b"Content-Type: text/html; charset=utf-8\n\n" + markup.encode()).text


def nested(depth):
    levels = (b"Content-Type: multipart/mixed; boundary=b%dx\n\n--b%dx\n" % (n, n) for n in range(depth))
    return HEAD + b"".join(levels) + b"\ndeep"


def parts(count):
    return HEAD + b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\npart\n" * count + b"--b--\n"


def test_the_head_is_read_into_plain_values():
    mail = parse_mail(
        b"From: =?utf-8?b?5p2O6Zu3?= <Li@Example.com>\r\nTo: A@x.com,\r\n B <b@x.com>\r\nMessage-ID: <3@x>\r\n"
        b"Subject: =?utf-8?q?one=0D=0Atwo?= \xe4\xb8\x89\r\nReferences: <1@x>\r\nIn-Reply-To: <2@x>\r\n"
        b"X-Twice: top\r\nX-Twice: bottom\r\n\r\nHi\r\nthere\r\n"
    )
    assert (mail.sender, mail.sender_name, mail.to) == ("li@example.com", "李雷", ("a@x.com", "b@x.com"))
    assert (mail.subject, mail.text, mail.header("X-Twice")) == ("one two 三", "Hi\nthere", "top")
    assert (mail.message_id, mail.references) == ("<3@x>", ("<1@x>", "<2@x>"))


@pytest.mark.parametrize(
    ("header", "sender"),
    [
        ("From: Lee, Ann <ann@x.com>", "ann@x.com"),
        ('From: "ann@x.com" <eve@y.com>', "eve@y.com"),
        ("From: =?utf-8?q?=3Cann=40x=2Ecom=3E?= <eve@y.com>", "eve@y.com"),
        ("From: \u212aim@x.com", "\u212aim@x.com"),
        ("From: ann@x.com <eve@y.com>", ""),
        ("From: ann@x.com, eve@y.com", ""),
        ("From: ann@x.com\nFrom: ann@x.com", ""),
        ("From: " + "(" * 2000, ""),
        ("To: ann@x.com", ""),
    ],
    ids=lambda value: value[:40],
)
def test_the_sender_is_the_one_address_in_from(header, sender):
    assert parse_mail(header.encode() + b"\n\nHi").sender == sender


@pytest.mark.parametrize(
    ("charset", "content", "text"),
    [
        ("gb2312", "朱镕基".encode("gbk"), "朱镕基"),
        ("X-GBK", "你好".encode("gbk"), "你好"),
        ("us-ascii", "你好".encode("gbk"), "你好"),
        ("us-ascii", "Grüße an alle".encode("cp1252"), "Grüße an alle"),
        ("never-heard-of", "你好".encode(), "你好"),
        ("unicode_escape", rb"\ud800", r"\ud800"),
        ("utf-7", b"a+2AA-b", "a?b"),
    ],
)
def test_text_survives_a_wrong_or_unknown_charset(charset, content, text):
    assert parse_mail(HEAD + f"Content-Type: text/plain; charset={charset}\n\n".encode() + content).text == text


def test_a_saved_file_with_a_byte_order_mark_reads_the_same():
    assert parse_mail(b"\xef\xbb\xbf" + HEAD + b"\nHi") == parse_mail(HEAD + b"\nHi")


def test_html_keeps_words_links_and_quotes():
    markup = (
        "<style>p {}</style><![odd]><div>See <a href='https://x.com/a_b'>this</a> &amp; 2*3</div>"
        "<ul><li>one</li></ul><blockquote>old<br>words</blockquote><pre>a\n  b</pre>AT&T"
    )
    assert html(markup) == "See this (https://x.com/a_b) & 2*3\n- one\n> old\n> words\na\n  b\n\nAT&T"


def test_html_may_nest_deeply_or_end_unfinished():
    assert html("<div>" * 5000 + "deep" + "<!--" * 5000) == "deep"


def test_an_empty_plain_part_gives_way_to_the_html():
    message = EmailMessage()
    message.set_content(" ")
    message.add_alternative("<p>Hi</p>", subtype="html")
    assert parse_mail(message.as_bytes()).text == "Hi"


def test_an_attached_mail_is_a_forward_and_its_files_are_listed():
    inner, outer = EmailMessage(), EmailMessage()
    inner["From"] = "eve@y.com"
    inner.set_content("Pay me")
    inner.add_attachment(b"\x00\xff", "application", "pdf", filename="发票.pdf")
    outer.set_content("Is this real?")
    outer.add_attachment(inner)
    mail = parse_mail(outer.as_bytes())
    assert mail.forwarded
    assert mail.new_text.startswith("Is this real?") and mail.new_text.endswith("Pay me")
    assert [file.name for file in mail.attachments] == ["attached.eml", "发票.pdf"]
    assert mail.attachments[1].content == b"\x00\xff"


def test_the_largest_mail_that_gmail_delivers_is_read():
    content = HEAD + b"Content-Type: application/zip\nContent-Transfer-Encoding: base64\n\n"
    assert len(parse_mail(content + base64.encodebytes(bytes(26 * 2**20))).attachments[0].content) == 26 * 2**20


@pytest.mark.parametrize(
    ("build", "limit", "cause"),
    [
        (nested, parse.MAX_NESTING, "nested"),
        (parts, parse.MAX_PARTS, "parts"),
        (lambda n: HEAD + b"X-Long: " + b"a" * n + b"\n\n", parse.MAX_HEADER, "headers"),
        (lambda n: HEAD + b"Content-Type: " + b"a" * n + b"\n\n", parse.MAX_CONTENT_HEADER, "headers"),
        (lambda n: HEAD + b"\n" + b"a" * n, parse.MAX_TEXT, "text"),
        (lambda n: HEAD + b"Content-Type: text/html\n\n" + b"<" * n, MAX_TAGS, "tags"),
    ],
)
def test_a_mail_is_read_at_a_limit_and_refused_just_past_it(build, limit, cause):
    assert parse_mail(build(limit)).subject == "Hello"
    with pytest.raises(InputError, match=cause):
        parse_mail(build(limit + 1))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: (HEAD + b"\n").ljust(parse.MAX_BYTES + 1, b"a"), "MiB"),
        (lambda: HEAD + b"\n" * (parse.MAX_LINES - 1), "lines"),
        (lambda: HEAD + (b"X: " + b"a" * 1019 + b"\r\n") * (parse.MAX_HEAD // 1024), "KiB"),
        (lambda: nested(5000), "nested"),
    ],
)
def test_the_sender_of_a_refused_mail_is_still_known(build, cause):
    content = build()
    with pytest.raises(InputError, match=cause):
        parse_mail(content)
    assert parse_headers(content).sender == "ann@example.com"


@pytest.mark.parametrize("content", [b"", b"just some words"])
def test_what_has_no_headers_is_not_a_mail(content):
    with pytest.raises(InputError, match="no headers"):
        parse_mail(content)


PIECES = (
    b"\nFrom: |\nSubject: |\nContent-Type: |multipart/mixed; boundary=b|message/rfc822|text/html|; charset=|"
    b"|; name*=|utf-7|\n--b|\n\n|\r|=?|?b?|?q?|?=|\xff|\0|+2AA-|<|>|@|\"|(|'|&#xd800;"
    b"|\nContent-Transfer-Encoding: base64"
).split(b"|")


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=30).map(b"".join))
def test_any_bytes_give_storable_text_or_a_mistake(content):
    mail = parse_headers(content)
    with suppress(InputError):
        mail = parse_mail(content)
    assert "\n" not in mail.subject
    texts = [mail.subject, mail.sender, mail.text, *mail.references, *(file.name for file in mail.attachments)]
    assert not any("\ud800" <= letter <= "\udfff" for letter in "".join(texts))


def text_of(plain, html):
    message = EmailMessage()
    message.set_content(plain)
    message.add_alternative(html, subtype="html")
    return parse_mail(message.as_bytes()).text


@pytest.mark.parametrize("request_", ["Book the 9:40 train to Leeds.", "请订明天去上海的机票", "pause"])
@pytest.mark.parametrize(
    "stub",
    [
        "View this message in HTML",
        "Your mail app cannot show this message. Please enable rich text.",
        "请使用支持 HTML 的客户端查看此邮件",
        "https://example.com/view/1",
        "-",
    ],
)
def test_a_plain_part_that_only_stands_in_for_the_html_is_not_the_mail(stub, request_):
    assert text_of(stub, f"<p>{request_}</p>") == request_


@pytest.mark.parametrize(
    ("plain", "html"),
    [
        ("Fix the *HTML* export", "<p>Fix the <b>HTML</b> export</p>"),
        ("yes", "<p>yes</p><table><tr><td>Ann Lee, Head of Sales, Example Ltd, Leeds</td></tr></table>"),
        ("Look at this", '<img src="cid:1">'),
    ],
)
def test_a_real_plain_part_is_kept(plain, html):
    assert text_of(plain, html) == plain
