from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.channels.mail.quotes import LONGEST_MARKER, Cut, cut_quotes, unquoted
from agent.text.html import html_to_text

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

GMAIL = "On Fri, Jan 2, 2026 at 9:00 AM Morrow <m@x.com> wrote:\n\n> OLD"
OUTLOOK = "________________________________\nFrom: Morrow <m@x.com>\nSent: Friday\nTo: Ann\nSubject: Plan\n\nOLD"
HISTORIES = [
    GMAIL,
    OUTLOOK,
    "On Fri, Jan 2, 2026 at 9:00 AM Morrow <\nm@x.com>\nwrote:\n\n> OLD\n>\n>> older",
    "Morrow <m@x.com> 于2026年1月2日周五 09:00写道：\n\n> OLD",
    "Morrow <m@x.com>\n于2026年1月2日周五 09:00写道：\n\n> OLD",
    "Morrow <\nm@x.com> 于2026年1月2日周五\n09:00写道：\n\n> OLD",
    "> On 2 Jan 2026, at 09:00, Morrow <m@x.com> wrote:\n>\n> OLD",
    "> 在 2026年1月2日，09:00，Morrow <m@x.com> 写道：\n>\n> OLD",
    '在 2026-01-02 09:00:00，"Morrow" <m@x.com> 写道：\n\nOLD',
    'At 2026-01-02 09:00:00, "Morrow" <m@x.com> wrote:\n>OLD',
    "-----原始邮件-----\n发件人: Morrow\n发送时间: 2026年1月2日\n\nOLD",
    '------------------&nbsp;原始邮件&nbsp;------------------\n发件人:&nbsp;"Morrow"\n\nOLD',
    "原始邮件\n\n发件人：Morrow <m@x.com>\n发件时间：2026年1月2日\n收件人：安\n\nOLD",
    "---- 回复的原邮件 ----\n| 发件人 | Morrow<m@x.com> |\n| 日期 | 2026年01月02日 |\nOLD",
    "发件人： Morrow\n发送时间： 2026-01-02 09:00\n收件人： 安\n主题： 计划\nOLD",
    GMAIL + "\n> ---------- Forwarded message ---------\n> Begin forwarded message:",
    "> OLD",
]


@pytest.mark.parametrize("history", HISTORIES)
@pytest.mark.parametrize("subject", ["Re: Fwd: Plan", "回复：计划"])
def test_history_is_cut_from_a_reply(history, subject):
    assert cut_quotes(f"On Monday at 5, 好吗\n{history}", subject) == Cut("On Monday at 5, 好吗", quoted=history)


@pytest.mark.parametrize(
    "history",
    [
        "<div>Morrow &lt;m@x.com&gt; 于2026年1月2日写道：<br></div><blockquote>OLD</blockquote>",
        "<blockquote type=cite><div>On Jan 2, 2026, at 09:00, Morrow wrote:</div><br><div>OLD</div></blockquote>",
        "<hr><div><b>From:</b> Morrow<br><b>Sent:</b> Friday<br><b>Subject:</b> Plan</div><p>OLD</p>",
        "<div>------------------&nbsp;原始邮件&nbsp;------------------</div><div><b>发件人:</b> Morrow</div>OLD",
    ],
)
def test_history_is_cut_from_an_html_reply(history):
    cut = cut_quotes(html_to_text(f"<div>New</div>{history}"), "Re: Plan")
    assert cut.new_text == "New" and cut.quoted.endswith("OLD")


@pytest.mark.parametrize(
    ("subject", "forward"),
    [
        ("Look", "---------- Forwarded message ---------\nOLD"),
        ("Re: Look", "---------- 转发的邮件 ---------\nOLD"),
        ("看", "-------- 转发邮件信息 --------\nOLD"),
        ("Look", "> Begin forwarded message:\n>\n> OLD"),
        ("看", "下面是被转发的邮件：\n\n> OLD"),
        ("FW: Plan", OUTLOOK),
        ("转发：计划", "-----原始邮件-----\nOLD"),
        ("A subject of my own", OUTLOOK),
    ],
)
def test_a_forward_is_kept_but_is_not_the_senders_words(subject, forward):
    text = f"See\n\n{forward}"
    assert cut_quotes(text, subject) == Cut(text, forwarded=True, inline_quotes=True)
    assert unquoted(text) == "See"


@pytest.mark.parametrize(
    "text", [f"{GMAIL}\nYes\n> Second?\nNo", "Translate this:\n> Bonjour", f"My answers are inline.\n\n{OUTLOOK}"]
)
def test_quotes_that_the_new_words_need_are_kept_and_flagged(text):
    assert cut_quotes(text, "Re: Plan") == Cut(text, inline_quotes=True)


@pytest.mark.parametrize(
    "text", ["Book a train\nFrom: Paris\nTo: Lyon\nDate: Friday", "Here is what Bob wrote:\nHello", "他写道：\n你好"]
)
def test_prose_that_resembles_history_is_kept(text):
    assert cut_quotes(text, "Re: Plan") == Cut(text)


def test_words_below_the_history_are_kept():
    assert cut_quotes(f"{GMAIL}\n\nYes", "Re: Plan") == Cut("Yes", quoted=GMAIL)


def test_a_line_too_long_to_be_a_marker_is_prose():
    line = "On Jan 2, 2026 {} wrote:".format
    name = "a" * (LONGEST_MARKER - len(line("")))
    assert cut_quotes(f"New\n{line(name)}\nOLD", "Re: Plan").new_text == "New"
    assert cut_quotes(f"New\n{line(name + 'a')}\nOLD", "Re: Plan").quoted == ""


LINES = sorted({line for history in HISTORIES for line in history.split("\n")})


@seeded
@given(st.lists(st.sampled_from(LINES) | st.text(max_size=8), max_size=12), st.sampled_from(["Re: a", "Fwd: a", "a"]))
def test_cutting_loses_nothing_and_flags_every_quote_it_keeps(lines, subject):
    text = "\n".join(lines)
    cut = cut_quotes(text, subject)
    assert Counter(cut.new_text.split() + cut.quoted.split()) == Counter(text.split())
    assert cut.inline_quotes or not any(line.startswith(">") for line in cut.new_text.split("\n"))
    assert not any(line.startswith(">") for line in unquoted(text).split("\n"))


@seeded
@given(st.text("abc 好的。,\n12", min_size=1).filter(str.strip), st.sampled_from(HISTORIES))
def test_any_plain_words_above_any_history_are_the_new_text(words, history):
    assert cut_quotes(f"{words}\n\n{history}", "Re: Plan").new_text == words.strip()
