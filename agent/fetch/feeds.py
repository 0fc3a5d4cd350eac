"""An RSS or Atom feed as text."""

from io import BytesIO
from typing import Any

import feedparser

from agent.fetch.download import Download
from agent.text.html import read_article
from agent.text.strings import one_line


def read_feed(page: Download) -> str | None:
    """None if it is not a feed."""
    charset = f"; charset={page.charset}" if page.charset else ""
    # Given bytes or a string, the library would open the file or URL that they name.
    feed = feedparser.parse(
        BytesIO(page.body),
        response_headers={"content-type": f"application/xml{charset}", "content-location": page.url},
        sanitize_html=False,  # It would drop the styles that tell which text is hidden.
        resolve_relative_uris=False,
    )
    if not feed.get("version"):
        return None
    parts = [f"# {one_line(_text(feed.feed.get('title_detail'), page.url), 300)}", f"Entries: {len(feed.entries)}"]
    if feed.bozo and not isinstance(feed.bozo_exception, feedparser.ThingsNobodyCaresAboutButMe):
        parts.append("[The feed is not well-formed, so entries may be missing or cut short.]")
    return "\n\n".join([*parts, *(_entry(entry, page.url) for entry in feed.entries)])


def _entry(entry: Any, base: str) -> str:
    bodies = entry.get("content") or [entry.get("summary_detail")]
    lines = (
        f"## {one_line(_text(entry.get('title_detail'), base), 300)}",
        entry.get("published") or dict.get(entry, "updated"),  # The library's own `get` warns about this key.
        entry.get("link"),
        *(enclosure.get("href") for enclosure in entry.get("enclosures", ())),
        *(_text(body, base) for body in bodies),
    )
    return "\n".join(filter(None, lines))


def _text(field: Any, base: str) -> str:
    if not field:
        return ""
    return read_article(field.value, field.get("base") or base) if "html" in field.type else str(field.value)
