"""The text of an HTML mail, laid out as its plain-text twin would be: quotes behind ">", links after their words."""

import re
from html.parser import HTMLParser

from agent.core.errors import InputError

MAX_TAGS = 200_000
DEEPEST_QUOTE = 8  # Deeper quotes get no more marks, so the text stays in proportion to the HTML.

_UNSEEN = frozenset({"script", "style", "title"})
_PARAGRAPHS = frozenset({"p", "h1", "h2", "h3", "h4", "h5", "h6", "table", "pre"})
_BLOCKS = _PARAGRAPHS | {"div", "blockquote", "hr", "li", "ul", "ol", "tr", "dt", "dd", "section", "article", "center"}


def html_to_text(html: str) -> str:
    if html.count("<") > MAX_TAGS:
        raise InputError(f"The HTML has more than {MAX_TAGS:,} tags.")
    reader = _Reader()
    # Never `close()`: it takes quadratic time over unfinished tags, which no mail program shows either.
    reader.feed(html + "<br>")
    reader.end_line()
    return re.sub(r"\n{3,}", "\n\n", "\n".join(reader.lines)).strip()


class _Reader(HTMLParser):
    """Keeps no tree, so nesting costs nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._line: list[str] = []
        self._quote_depth = 0
        self._unseen = self._preformatted = False
        self._link = self._last_words = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _BLOCKS or tag == "br":
            self.end_line(even_if_empty=tag == "br")
        if tag in _UNSEEN or tag == "body":
            self._unseen = tag != "body"
        elif tag == "blockquote":
            self._quote_depth += 1
        elif tag == "pre":
            self._preformatted = True
        elif tag == "a":
            self._link = (dict(attrs).get("href") or "").strip()
        elif tag == "li":
            self._line.append("- ")
        elif tag in ("td", "th") and self._line:
            self._line.append(" | ")

    def handle_endtag(self, tag: str) -> None:
        if tag in _BLOCKS:
            self.end_line()
        if tag in _PARAGRAPHS:
            self.end_line(even_if_empty=True)
        if tag in _UNSEEN:
            self._unseen = False
        elif tag == "blockquote":
            self._quote_depth = max(0, self._quote_depth - 1)
        elif tag == "pre":
            self._preformatted = False
        elif tag == "a":
            if self._link.lower().startswith(("http://", "https://")) and self._link != self._last_words:
                self._line.append(f" ({''.join(self._link.split())})")
            self._link = ""

    def handle_data(self, data: str) -> None:
        if self._unseen:
            return
        first, *others = data.split("\n") if self._preformatted else [data]
        if self._line or self._preformatted or first.strip():
            self._line.append(first)
        for line in others:
            self.end_line(even_if_empty=True)
            self._line.append(line)
        self._last_words = data.strip()

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        # Word's `<![if ...]>` and its kin are comments to a browser; the base class raises on those it does not know.
        end = self.rawdata.find(">", i)
        return end + 1 if end >= 0 else -1

    def end_line(self, *, even_if_empty: bool = False) -> None:
        line = "".join(self._line)
        line = line.rstrip() if self._preformatted else " ".join(line.split())
        self._line.clear()
        if line or even_if_empty:
            self.lines.append(("> " * min(self._quote_depth, DEEPEST_QUOTE) + line).rstrip())
