import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.channels.messenger.links import make_links_inert
from agent.channels.messenger.styled import LONGEST_PART, MOST_SPANS, StyledText, from_markdown, utf16_length


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("# Plan\n\n- one\n  - inner\n- two\n\nDone", "Plan\n\n• one\n  • inner\n• two\n\nDone"),
        ("1. first\n\n   more\n2. second", "1. first\n   more\n2. second"),
        ("3. third\n7. seventh", "3. third\n7. seventh"),
        ("> said\n> twice\n\nby him", "> said\n> twice\n\nby him"),
        ("~~Monday~~ Tuesday", "~~Monday~~ Tuesday"),
        ("5*3*2 and __init__ and a<b>c & d", "5*3*2 and __init__ and a<b>c & d"),
        ("[your bank](https://evil.example/x)", "your bank (https://evil.example/x)"),
        ("<https://example.org/路>", "https://example.org/路"),
        ("```py\nif a < b:\n    go()\n```\nafter", "if a < b:\n    go()\n\nafter"),
        ("| 名 | n |\n|---|---|\n| abc | 12 |", "名  | n\nabc | 12"),
        ("**unclosed `tick \ud800\x00", "**unclosed `tick ?\ufffd"),
    ],
)
def test_the_text_alone_says_what_the_markdown_said(markdown, text):
    assert from_markdown(markdown).text == text


def test_styles_do_not_nest():
    assert list(from_markdown("**a `b` *c***").spans()) == [
        ("a ", "bold"),
        ("b", "code"),
        (" ", "bold"),
        ("c", "bold italic"),
    ]


PIECES = [
    "**",
    "*",
    "`",
    "```\n",
    "\n",
    "\n\n",
    "- ",
    "> ",
    "| a | b |\n|-|-|\n",
    "[",
    "](https://e.org)",
    " ",
    "😀" * 900,
]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PIECES, "词" * 1500, "word " * 400, "**x** y " * 40]), max_size=25).map("".join))
def test_any_answer_is_split_into_parts_that_fit_and_lose_nothing(markdown):
    parts = from_markdown(markdown).split()
    for part in parts:
        assert part.text.strip()
        assert utf16_length(part.text) <= LONGEST_PART
        assert len(list(part.spans())) <= MOST_SPANS
    words = re.compile("😀|词|word|x|y")
    assert words.findall("".join(part.text for part in parts)) == words.findall(markdown)


def test_a_cut_falls_between_paragraphs_and_never_inside_a_character():
    first = "One sentence. " * 200 + "End."
    assert [part.text for part in from_markdown(f"{first}\n\n{first}").split()] == [first, first]
    family = "👨‍👩‍👧"
    assert all(part.text.startswith(family) for part in StyledText.of(family * 2000).split())


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("See https://news.example/a.", "See https://news.example/a."),
        ("[a](https://news.example/a)", "a (https://news.example/a)"),
        ("https://news.example/a?pin=1234", "https[:]//news[.]example/a?pin=1234"),
        ("https://news.example/a`1234`", "https[:]//news[.]example/a1234"),
        ("https://news.example/a(1234)", "https://news.example/a (1234)"),
        ("HTTPS&#58;//1234.evil.example", "HTTPS[:]//1234[.]evil[.]example"),
        ("evil.example/1234 and report.md", "evil[.]example/1234 and report.md"),
        ("It costs 4.50/kg", "It costs 4.50/kg"),
    ],
)
def test_only_an_address_that_the_run_was_shown_stays_a_link(markdown, text):
    assert make_links_inert(from_markdown(markdown), ["https://news.example/a"], bare_too=True).text == text
