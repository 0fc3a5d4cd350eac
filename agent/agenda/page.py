"""The last look: test a `verify:` line against the live page, with no model."""

import re
import socket
import ssl
import time
from collections.abc import Sequence
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPException
from urllib.parse import urljoin

from bs4 import UnicodeDammit
from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError
from urllib3.util import Url, parse_url

from agent.agenda.directives import Check
from agent.agenda.fetch import Resolver, get
from agent.core.errors import InputError
from agent.text.characters import fold, strip_unseen
from agent.text.html import Visible, read_html
from agent.text.strings import one_line

MAX_SECONDS = 20.0
MAX_BYTES = 5_000_000  # After decompression.
MAX_REDIRECTS = 5
MAX_URL = 8_000
MAX_TEXT = 20_000  # What the clone is shown. The test reads the whole page.

_LOGIN = re.compile(
    r"(?i)(?:^|[/._-])(?:log[_-]?[io]n|sign[_-]?[io]n|servicelogin|sso|oauth2?|auth|authorize|saml2?)(?:$|[/.;_-])"
    r"|^(?:accounts|passport)\."
)
_TEXT_TYPE = re.compile(r"text/.*|application/(?:.*\+)?(?:json|xml)")
_SPACE_BY_CHINESE = re.compile(r" (?=[\u3000-\u9fff])|(?<=[\u3000-\u9fff]) ")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


@dataclass(frozen=True)
class Look:
    holds: bool | None  # None: it cannot be tested now.
    evidence: str  # For the owner. It never quotes the page.
    text: str = ""


@dataclass(frozen=True)
class _Page:
    status: int
    visible: Visible


class _Untestable(Exception):
    """The message ends the sentence "the page …"."""


def look(check: Check, private_hosts: Sequence[str], resolve: Resolver = socket.getaddrinfo) -> Look:
    """Raises InputError if the address, or one that it redirects to, is private and not in `private_hosts`."""
    deadline = time.monotonic() + MAX_SECONDS
    try:
        return _judge(check, _follow(check.url, private_hosts, resolve, deadline))
    except _Untestable as reason:
        return Look(None, f"the page {reason}")
    except (OSError, HTTPError, HTTPException, ValueError) as error:
        if time.monotonic() >= deadline:
            return Look(None, f"the page took more than {MAX_SECONDS:g} seconds")
        if isinstance(error, socket.gaierror):
            return Look(None, "the page's host name cannot be resolved")
        if isinstance(error, ssl.SSLCertVerificationError):
            return Look(None, "the page's certificate is not valid")
        return Look(None, "the page cannot be reached or read")


def _follow(address: str, private_hosts: Sequence[str], resolve: Resolver, deadline: float) -> _Page:
    url = first = _parse(address)
    for _ in range(MAX_REDIRECTS + 1):
        with get(url, private_hosts, resolve, deadline) as response:
            location = response.get_redirect_location()
            kind, text = _read(response) if 200 <= response.status < 300 else ("", "")
        if not location:
            visible = _visible(kind, text, url.url)
            if visible.asks_password and _place(url) != _place(first):
                raise _Untestable("redirects to a login")
            return _Page(response.status, visible)
        # Headers arrive as Latin-1, and servers put UTF-8 in this one.
        url = _parse(urljoin(url.url, location.encode("latin-1").decode(errors="replace")))
        if _is_login(url) and not _is_login(first):
            raise _Untestable("redirects to a login")
    raise _Untestable(f"redirects more than {MAX_REDIRECTS} times")


def _parse(address: str) -> Url:
    if len(address) > MAX_URL:
        raise _Untestable(f"leads to an address of more than {MAX_URL:,} characters")
    url = parse_url(address)
    if url.scheme not in ("http", "https") or not url.host:
        raise _Untestable("leads to an address that is not http or https")
    return url


def _place(url: Url) -> tuple[str, str]:
    return (url.host or "").removeprefix("www."), (url.path or "").rstrip("/")


def _is_login(url: Url) -> bool:
    return any(_LOGIN.search(part) for part in _place(url))


def _read(response: BaseHTTPResponse) -> tuple[str, str]:
    """The body's media type and text. A picture or a download has no text, and is not fetched."""
    header = Message()
    header["Content-Type"] = response.headers.get("Content-Type", "text/html")
    kind = header.get_content_type()
    if not _TEXT_TYPE.fullmatch(kind):
        return kind, ""
    body = bytearray()
    for chunk in response.stream(65_536, decode_content=True):
        body += chunk
        if len(body) > MAX_BYTES:
            raise _Untestable(f"is larger than {MAX_BYTES:,} bytes")
    charset = header.get_content_charset()
    decoded = (
        UnicodeDammit(bytes(body), [charset] if charset else [], is_html=True, user_encodings=["utf-8"])
        if body
        else None
    )
    return kind, (decoded and decoded.unicode_markup) or ""


def _visible(kind: str, text: str, base: str) -> Visible:
    try:
        return read_html(text, base) if "html" in kind else Visible(text, text)
    except InputError as reason:
        raise _Untestable(f"cannot be read: {reason}") from None


def _judge(check: Check, page: _Page) -> Look:
    if page.status in (404, 410):
        return Look(False, f"the page is gone (HTTP {page.status})")
    if not 200 <= page.status < 300:
        raise _Untestable(f"answers HTTP {page.status}")
    text = _bounded(page.visible.text)
    if not check.contains and not check.lacks:
        return Look(True, f"the page answers HTTP {page.status}", text)
    if not (words := _comparable(page.visible.words)):
        raise _Untestable("has no visible text")
    findings = []
    for phrase, wanted in ((check.contains, True), (check.lacks, False)):
        if phrase:
            found = _comparable(phrase) in words
            findings.append(f'{"contains" if found else "does not contain"} "{one_line(phrase, 60)}"')
            if found != wanted:
                return Look(False, f"the page {findings[-1]}", text)
    return Look(True, f"the page {' and '.join(findings)}", text)


def _comparable(text: str) -> str:
    return _SPACE_BY_CHINESE.sub("", fold(strip_unseen(text)[0]).translate(_STRAIGHT_QUOTES))


def _bounded(text: str) -> str:
    lines = (" ".join(line.split()) for line in strip_unseen(text)[0].split("\n"))
    whole = "\n".join(line for line in lines if line)
    note = "\n[The rest of the page is left out.]"
    return whole if len(whole) <= MAX_TEXT else whole[: MAX_TEXT - len(note)] + note
