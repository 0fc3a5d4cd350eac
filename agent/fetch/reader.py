"""What a URL holds, as text for a model: a page, a feed, JSON, plain text or a PDF.

trafilatura is not used for pages. It keeps text that a class or attribute hides, and it guesses at the main content,
so a price or a status line outside it would be lost without a word.
"""

import json
import re
import socket
from collections.abc import Sequence

from agent.core.errors import InputError
from agent.fetch.connection import Resolver
from agent.fetch.download import Download, FetchError, download, text_only
from agent.fetch.feeds import read_feed
from agent.text.characters import strip_unseen
from agent.text.html import read_article
from agent.text.pdf import MAX_PDF_BYTES, pdf_pages

# Servers give PDFs and feeds these types too, so the first bytes decide.
_MAYBE_PDF = re.compile(r"application/(?:(?:x-)?pdf|(?:force-|x-)?download)|\w+/octet-stream")
_MAYBE_FEED = re.compile(rb"\s*<(?:\?xml|rss|feed|rdf:RDF)\b")
_JSON_ESCAPE = re.compile(r"\\\\|\\/|(?:\\u[0-9a-fA-F]{4})+")


def read_url(url: str, private_hosts: Sequence[str], resolve: Resolver = socket.getaddrinfo) -> str:
    """Raises InputError, with the cause, for whatever cannot be read."""
    try:
        page = download(url, private_hosts, resolve, _byte_limit)
    except FetchError as error:
        raise InputError(error.reason) from None
    if not page.ok:
        raise InputError(f"The page answers HTTP {page.status}.")
    text = strip_unseen(_text(page))[0].strip()
    if not text:
        raise InputError("The page has no visible text. It may need JavaScript, which is not run.")
    return f"[Redirected to {page.url} ]\n{text}" if page.moved else text


def _byte_limit(media_type: str) -> int:
    return MAX_PDF_BYTES if _MAYBE_PDF.fullmatch(media_type) else text_only(media_type)


def _text(page: Download) -> str:
    if page.body.lstrip().startswith(b"%PDF-") or page.media_type.endswith("pdf"):
        return "\n\n".join(f"[PDF page {number}]\n{text}" for number, text in enumerate(pdf_pages(page.body), 1))
    if ("xml" in page.media_type or _MAYBE_FEED.match(page.body)) and (feed := read_feed(page)):
        return feed
    if not text_only(page.media_type):
        raise InputError(f"The page is {page.media_type[:80]}. Only pages, feeds, JSON, text and PDFs can be read.")
    if "html" in page.media_type:
        return read_article(page.text(), page.url)
    return _JSON_ESCAPE.sub(_unescaped, page.text()) if "json" in page.media_type else page.text()


def _unescaped(escape: re.Match[str]) -> str:
    """Escapes hide URLs and make Chinese six times as long. Parsing the whole document would round its numbers."""
    return json.dumps(json.loads(f'"{escape[0]}"'), ensure_ascii=False)[1:-1]
