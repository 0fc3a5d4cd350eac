"""Follow a URL's redirects and read its body. Every hop goes through the address guard."""

import re
import socket
import ssl
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPException
from urllib.parse import urljoin

import webencodings
from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError
from urllib3.util import Url, parse_url

from agent.fetch.connection import Resolver, get
from agent.text.catalog import Reason, reason

MAX_SECONDS = 20.0
MAX_BYTES = 5_000_000  # After decompression.
MAX_REDIRECTS = 5
MAX_URL = 8_000

_LOGIN = re.compile(
    r"(?i)(?:^|[/._-])(?:log[_-]?[io]n|sign[_-]?[io]n|servicelogin|sso|oauth2?|auth|authorize|saml2?)(?:$|[/.;_-])"
    r"|^(?:accounts|passport)\."
)
_TEXT_TYPE = re.compile(r"text/.*|application/(?:.*\+)?(?:(?:x-nd)?json|xml|javascript|(?:x-)?yaml)")


class FetchError(Exception):
    """The page cannot be read now. The reason never quotes the page."""

    def __init__(self, cause: Reason) -> None:
        super().__init__(cause.words("en"))
        self.reason = cause


@dataclass(frozen=True)
class Download:
    url: str  # After redirects.
    moved: bool  # The redirects led to another host or path.
    status: int
    media_type: str = ""
    charset: str | None = None
    body: bytes = b""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def text(self) -> str:
        """Decoded by its label, as a browser does it: "gb2312" means GBK, and one bad byte spoils one character."""
        from bs4.dammit import EncodingDetector, UnicodeDammit  # large, and the pipeline reads no page

        label = self.charset or EncodingDetector.find_declared_encoding(self.body, is_html=True)
        if encoding := webencodings.lookup(label or ""):
            return str(webencodings.decode(self.body, encoding)[0])
        return (UnicodeDammit(self.body, user_encodings=["utf-8"]).unicode_markup or "") if self.body else ""


def text_only(media_type: str) -> int:
    return MAX_BYTES if _TEXT_TYPE.fullmatch(media_type) else 0


def download(
    url: str,
    private_hosts: Sequence[str],
    resolve: Resolver = socket.getaddrinfo,
    byte_limit: Callable[[str], int] = text_only,
) -> Download:
    """`byte_limit` is given the media type; at 0 the body is not fetched.

    Raises FetchError, or InputError if any hop is a private address that `private_hosts` does not name.
    """
    deadline = time.monotonic() + MAX_SECONDS
    try:
        target = first = _parse(url)
        for _ in range(MAX_REDIRECTS + 1):
            with get(target, private_hosts, resolve, deadline) as response:
                if not (location := response.get_redirect_location()):
                    return _read(response, target.url, _host_and_path(target) != _host_and_path(first), byte_limit)
            # Headers arrive as Latin-1, and servers put UTF-8 in this one.
            target = _parse(urljoin(target.url, location.encode("latin-1").decode(errors="replace")))
            if _is_login(target) and not _is_login(first):
                raise FetchError(reason("fetch.login"))
        raise FetchError(reason("fetch.too_many_redirects", limit=MAX_REDIRECTS))
    except (OSError, HTTPError, HTTPException, ValueError) as error:
        raise FetchError(_cause(error, deadline)) from None


def _cause(error: Exception, deadline: float) -> Reason:
    if time.monotonic() >= deadline:
        return reason("fetch.too_slow", seconds=MAX_SECONDS)
    if isinstance(error, socket.gaierror):
        return reason("fetch.unknown_host")
    if isinstance(error, ssl.SSLCertVerificationError):
        return reason("fetch.bad_certificate")
    return reason("fetch.unreachable")


def _parse(address: str) -> Url:
    if len(address) > MAX_URL:
        raise FetchError(reason("fetch.url_too_long", limit=MAX_URL))
    url = parse_url(address)
    if url.scheme not in ("http", "https") or not url.host:
        raise FetchError(reason("fetch.not_http"))
    return url


def _host_and_path(url: Url) -> tuple[str, str]:
    return (url.host or "").removeprefix("www."), (url.path or "").rstrip("/")


def _is_login(url: Url) -> bool:
    return any(_LOGIN.search(part) for part in _host_and_path(url))


def _read(response: BaseHTTPResponse, url: str, moved: bool, byte_limit: Callable[[str], int]) -> Download:
    header = Message()
    header["Content-Type"] = response.headers.get("Content-Type", "text/html")
    body = bytearray()
    if 200 <= response.status < 300 and (limit := byte_limit(header.get_content_type())):
        for chunk in response.stream(65_536, decode_content=True):
            body += chunk
            if len(body) > limit:
                raise FetchError(reason("fetch.too_large", limit=limit))
    return Download(url, moved, response.status, header.get_content_type(), header.get_content_charset(), bytes(body))
