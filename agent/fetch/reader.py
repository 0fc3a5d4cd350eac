"""What a URL holds, as text for a model: a page, a feed, JSON, plain text, or a document for `agent.documents` to read.

trafilatura is not used for pages. It keeps text that a class or attribute hides, and it guesses at the main content,
so a price or a status line outside it would be lost without a word.
"""

import json
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass

from agent.core.channel import Attachment
from agent.core.errors import InputError
from agent.fetch.connection import Resolver
from agent.fetch.download import Download, FetchError, download, text_only
from agent.fetch.feeds import read_feed
from agent.text.characters import strip_unseen
from agent.text.html import read_article

LARGEST_DOCUMENT = 25 * 2**20

_OFFICE = re.compile(r"application/(?:msword|vnd\.(?:openxmlformats-|ms-excel|ms-powerpoint|oasis\.opendocument).*)")
# Servers give PDFs and feeds these types too, so the first bytes decide.
_MAYBE_PDF = re.compile(r"application/(?:(?:x-)?pdf|(?:force-|x-)?download)|\w+/octet-stream")
_MAYBE_FEED = re.compile(rb"\s*<(?:\?xml|rss|feed|rdf:RDF)\b")
_JSON_ESCAPE = re.compile(r"\\\\|\\/|(?:\\u[0-9a-fA-F]{4})+")


@dataclass(frozen=True)
class FetchedFile:
    heading: str
    file: Attachment


def read_url(url: str, private_hosts: Sequence[str], resolve: Resolver = socket.getaddrinfo) -> str | FetchedFile:
    """Raises InputError, with the cause, for whatever cannot be read."""
    try:
        page = download(url, private_hosts, resolve, _byte_limit)
    except FetchError as error:
        raise InputError(error.reason) from None
    if not page.ok:
        raise InputError(f"The page answers HTTP {page.status}.")
    heading = f"[Redirected to {page.url} ]\n" if page.moved else ""
    if page.body.lstrip().startswith(b"%PDF-") or page.media_type.endswith("pdf"):
        return FetchedFile(heading, Attachment("download.pdf", page.media_type, page.body))
    if _OFFICE.fullmatch(page.media_type):
        return FetchedFile(heading, Attachment("download", page.media_type, page.body))
    text = strip_unseen(_text(page))[0].strip()
    if not text:
        raise InputError("The page has no visible text. It may need JavaScript, which is not run.")
    return heading + text


def _byte_limit(media_type: str) -> int:
    is_document = _MAYBE_PDF.fullmatch(media_type) or _OFFICE.fullmatch(media_type)
    return LARGEST_DOCUMENT if is_document else text_only(media_type)


def _text(page: Download) -> str:
    if ("xml" in page.media_type or _MAYBE_FEED.match(page.body)) and (feed := read_feed(page)):
        return feed
    if not text_only(page.media_type):
        raise InputError(
            f"The page is {page.media_type[:80]}. Only pages, feeds, JSON, text, PDFs and Office files can be read."
        )
    if "html" in page.media_type:
        return read_article(page.text(), page.url)
    return _JSON_ESCAPE.sub(_unescaped, page.text()) if "json" in page.media_type else page.text()


def _unescaped(escape: re.Match[str]) -> str:
    """Escapes hide URLs and make Chinese six times as long. Parsing the whole document would round its numbers."""
    return json.dumps(json.loads(f'"{escape[0]}"'), ensure_ascii=False)[1:-1]
