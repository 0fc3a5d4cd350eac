"""Each parser that Morrow wrote, and input that would make a careless one quadratic."""

from datetime import UTC
from functools import partial

from agent.agenda import directives, sanitiser
from agent.channels.mail import dmarc, quotes, words
from agent.core.channel import IncomingMessage, Thread
from agent.knowledge.words import index_terms
from agent.messaging.control_words import read_control
from agent.promises import finder
from agent.text import html
from benchmarks.limits.edges import NOW, checked, look_at, mail


def repeated(*units, before="", after="x"):
    """By name, a function from a length to text of about that length."""

    def text(unit, length):
        pairs = (length - len(before + after)) // len(unit * 2)  # an odd quote mark would be another input
        return before + unit * 2 * pairs + after

    return {ascii(before + unit): partial(text, unit) for unit in units}


def given(function, *arguments):
    return lambda text: partial(function, text, *arguments)


def control(text):
    return partial(
        read_control, IncomingMessage("1", Thread(id="1", sender="", subject=""), NOW, "owner", own_words=text)
    )


PLAIN = repeated("a", " ", "\n", " \n", "的", "1", "-", "a.", "\u200b", "\u0301\u0316", before="x")
HTML = repeated("<", "<a ", "<b>x</b>", "<!--", "&", "&#", "<br>", '<a href="', "<li>x</li>", "</p>", before="<p>")
HEADERS = repeated("=?", "=?utf-8?q?a?= ", "a@b.c, ", "<", '"', "(", "\n ")

# By name: the larger size, a function from text to the action, and the kinds of text.
PARSERS = {
    "sanitiser": (
        sanitiser.MAX_DESCRIPTION,
        given(sanitiser.sanitise),
        PLAIN | HTML | repeated("[", "![a](", "http://", "https://www.google.com/url?q="),
    ),
    "directives": (
        sanitiser.MAX_DESCRIPTION,
        given(directives.read_directives),
        PLAIN | repeated("model: light\n", "only ", ":", "*", "note: a\n"),
    ),
    "a directive's value": (
        directives.MAX_VALUE,
        given(directives.read_directives),
        repeated(" ", '"', ' contains "a"', before="verify: https://example.com ")
        | repeated("web,", " ", before="tools: web")
        | repeated("1", "1h", before="late: "),
    ),
    "sender check": (dmarc.MAX_RESULTS - 100, checked, repeated("; spf=pass", " a.b=c", ";", " ", '"', "\\", "a")),
    "quote cutting": (
        200_000,
        given(quotes.cut_quotes, "Re: a"),
        PLAIN | repeated(">", "> a\n", "> a\nb\n", "> a\n\n", "On a wrote:\n", "From: a\n", "-----\n", "在 写道：\n"),
    ),
    "promise finder": (
        finder.MAX_TEXT // 4,
        given(finder.find_promise, NOW, UTC),
        PLAIN | repeated("I will ", "I'll check tomorrow. ", "tomorrow at 9 ", "我会明天", "“", "`", "if ", "in 1 "),
    ),
    "mail body": (200_000, lambda text: mail(text.encode()), PLAIN | repeated("\r", "--\n", "> a\nb\n")),
    "mail HTML": (html.MAX_TAGS // 2, lambda text: mail(text.encode(), b"Content-Type: text/html\n"), HTML),
    "mail subject": (60_000, lambda text: mail(head=f"Subject: {text}\n".encode()), HEADERS | repeated("Re: ")),
    "mail addresses": (60_000, lambda text: mail(head=f"To: {text}\nReferences: {text}\n".encode()), HEADERS),
    "a mail's own words": (50_000, lambda text: partial(words.own_words, mail(text.encode())()), PLAIN),
    "control words": (50_000, control, PLAIN | repeated("yes ", "approve ABC123 ", "好的，")),
    "search words": (50_000, given(index_terms), PLAIN),
    "page text": (200_000, lambda text: partial(look_at, text.encode()), PLAIN | HTML),
}
