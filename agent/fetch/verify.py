"""Test a `verify:` condition against the live page, with no model."""

import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from agent.core.errors import InputError
from agent.fetch.connection import Resolver
from agent.fetch.download import Download, FetchError, download
from agent.text.catalog import Reason, reason
from agent.text.characters import fold, strip_unseen
from agent.text.html import Visible, read_html
from agent.text.strings import one_line

MAX_TEXT = 20_000  # What the clone is shown. The test reads the whole page.

_SPACE_BY_CHINESE = re.compile(r" (?=[\u3000-\u9fff])|(?<=[\u3000-\u9fff]) ")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


class Condition(Protocol):
    @property
    def url(self) -> str: ...
    @property
    def contains(self) -> str: ...
    @property
    def lacks(self) -> str: ...


@dataclass(frozen=True)
class Verdict:
    holds: bool | None  # None: it cannot be tested now.
    evidence: Reason  # For the owner. It never quotes the page.
    text: str = ""


def check_page(condition: Condition, private_hosts: Sequence[str], resolve: Resolver = socket.getaddrinfo) -> Verdict:
    """Raises InputError if the address, or one that it redirects to, is private and not in `private_hosts`."""
    try:
        page = download(condition.url, private_hosts, resolve)
        if page.status in (404, 410):
            return Verdict(False, reason("fetch.gone", status=page.status))
        if not page.ok:
            return Verdict(None, reason("fetch.status", status=page.status))
        visible = _visible(page)
    except FetchError as error:
        return Verdict(None, error.reason)
    text = _excerpt(visible.text)
    if not condition.contains and not condition.lacks:
        return Verdict(True, reason("fetch.status", status=page.status), text)
    if not (words := _comparable(visible.words)):
        return Verdict(None, reason("fetch.no_text"))
    wanted, unwanted = one_line(condition.contains, 60), one_line(condition.lacks, 60)
    contains, lacks = _comparable(condition.contains) in words, _comparable(condition.lacks) not in words
    if wanted and not contains:
        return Verdict(False, reason("fetch.lacks", phrase=wanted), text)
    if unwanted and not lacks:
        return Verdict(False, reason("fetch.contains", phrase=unwanted), text)
    if wanted and unwanted:
        return Verdict(True, reason("fetch.contains_and_lacks", wanted=wanted, unwanted=unwanted), text)
    return Verdict(True, reason("fetch.contains" if wanted else "fetch.lacks", phrase=wanted or unwanted), text)


def _visible(page: Download) -> Visible:
    text = page.text()
    try:
        visible = read_html(text, page.url) if "html" in page.media_type else Visible(text, text)
    except InputError as error:
        raise FetchError(reason("fetch.unreadable", cause=error.reason)) from None
    if visible.asks_password and page.moved:
        raise FetchError(reason("fetch.login"))
    return visible


def _comparable(text: str) -> str:
    return _SPACE_BY_CHINESE.sub("", fold(strip_unseen(text)[0]).translate(_STRAIGHT_QUOTES))


def _excerpt(text: str) -> str:
    lines = (" ".join(line.split()) for line in strip_unseen(text)[0].split("\n"))
    whole = "\n".join(line for line in lines if line)
    note = "\n[The rest of the page is left out.]"
    return whole if len(whole) <= MAX_TEXT else whole[: MAX_TEXT - len(note)] + note
