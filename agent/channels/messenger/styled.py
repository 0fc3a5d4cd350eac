"""Markdown as text and styles. The text alone says all that the Markdown said, so dropping the styles is safe."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import groupby, islice
from urllib.parse import unquote

from agent.store.messengers import Span, Style
from agent.text.markdown import render_markdown
from agent.text.strings import encodable

LONGEST_PART = 4096  # UTF-16 units: Telegram's limit, and well inside Matrix's
MOST_SPANS = 50  # Telegram drops the styles past its hundredth, and a span may need two
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = {"p", "pre", "ul", "ol", "blockquote", "table", "hr", *_HEADINGS}
_BREAKS = [re.compile(each) for each in (r"\n\n+", r"\n", r"[.!?] +|[。！？]", r" +|[，、；]")]
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f]")


@dataclass(frozen=True)
class StyledText:
    text: str = ""
    styles: tuple[Style, ...] = ()  # one for each character

    @classmethod
    def of(cls, text: str, style: Style = "plain") -> "StyledText":
        text = _printable(text)
        return cls(text, (style,) * len(text))

    def __add__(self, other: "StyledText") -> "StyledText":
        return StyledText(self.text + other.text, self.styles + other.styles)

    def __getitem__(self, part: slice) -> "StyledText":
        return StyledText(self.text[part], self.styles[part])

    def spans(self) -> Iterator[Span]:
        at = 0
        for style, run in groupby(self.styles):
            length = len(list(run))
            yield self.text[at : at + length], style
            at += length

    def trimmed(self) -> "StyledText":
        """Without blank lines at either end. The first line keeps its indentation."""
        start = self.text.rfind("\n", 0, len(self.text) - len(self.text.lstrip())) + 1
        return self[start : len(self.text.rstrip())]

    def split(self) -> list["StyledText"]:
        """Pieces that each fit one message, cut at the largest break in reach. Only blank space is left out."""
        pieces, at = [], 0
        while at < len(self.text):
            end = at + _fitting(self[at : at + LONGEST_PART])
            if end < len(self.text):
                end = _best_cut(self.text, at, end)
            pieces.append(self[at:end].trimmed())
            at = end
        return [piece for piece in pieces if piece.text]


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def from_markdown(markdown: str) -> StyledText:
    reader = _Reader()
    reader.feed(render_markdown(_printable(markdown)))
    reader.close()
    return StyledText("".join(reader.characters), tuple(reader.styles)).trimmed()


def _printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", encodable(text).replace("\r\n", "\n").replace("\r", "\n"))


def _fitting(window: StyledText) -> int:
    length = sum(len(text) for text, _ in islice(window.spans(), MOST_SPANS))
    while (surplus := utf16_length(window.text[:length]) - LONGEST_PART) > 0:
        length -= (surplus + 1) // 2
    return length


def _best_cut(text: str, start: int, end: int) -> int:
    half = (start + end) // 2
    for pattern in _BREAKS:
        if cuts := [found.end() for found in pattern.finditer(text, half, end)]:
            return cuts[-1]
    return next((at for at in range(end, half, -1) if not _is_joined(text[at - 1], text[at])), end)


def _is_joined(before: str, after: str) -> bool:
    """An accent, a skin tone or a joined emoji stays with what it belongs to."""
    return "\u200d" in (before, after) or unicodedata.category(after) in ("Mn", "Mc", "Me", "Sk")


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


class _Reader(HTMLParser):
    """Reads what `render_markdown` writes."""

    def __init__(self) -> None:
        super().__init__()
        self.characters: list[str] = []
        self.styles: list[Style] = []
        self._open: list[str] = []
        self._indents: list[str] = []  # what each open quote and list item puts before a line
        self._numbers: list[int] = []  # of each open list's latest item
        self._owed_newlines = 0
        self._after_bullet = False
        self._link = ("", "")  # its address, and its words so far
        self._rows: list[list[str]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._separate(tag)
        if tag == "br":
            self._write("\n")
        elif tag == "hr":
            self._write("———")
            self._separate(tag)
        else:
            self._begin(tag, dict(attrs).get("href") or "")
            self._open.append(tag)

    def _begin(self, tag: str, address: str) -> None:
        if tag in ("ul", "ol"):
            self._numbers.append(0)
        elif tag == "li":
            self._numbers[-1] += 1
            bullet = f"{self._numbers[-1]}. " if self._open[-1] == "ol" else "• "
            self._write(bullet)
            self._indents.append(" " * len(bullet))
            self._after_bullet = True
        elif tag == "blockquote":
            self._write("> ")
            self._indents.append("> ")
            self._after_bullet = True
        elif tag == "s":  # as typed: without its line, struck text would read as true
            self._write("~~")
        elif tag == "a":
            self._link = (address, "")
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th"):
            self._rows[-1].append("")

    def handle_endtag(self, tag: str) -> None:
        if tag not in self._open:
            return
        del self._open[len(self._open) - 1 - self._open[::-1].index(tag)]
        if tag in ("ul", "ol"):
            self._numbers.pop()
        elif tag in ("li", "blockquote"):
            self._indents.pop()
            self._after_bullet = False
        elif tag == "s":
            self._write("~~")
        elif tag == "a" and unquote(self._link[0]).removeprefix("mailto:") != unquote(self._link[1]):
            self._write(f" ({self._link[0]})")  # a link never hides where it leads
        elif tag == "table":
            self._write_table()
        self._separate(tag)

    def handle_data(self, data: str) -> None:
        if "pre" in self._open:
            return self._write(data.removesuffix("\n"), "block")
        text = _printable(data.strip("\n").replace("\xa0", " "))
        if "a" in self._open:
            self._link = (self._link[0], self._link[1] + text)
        return self._write(text, self._style())

    def _style(self) -> Style:
        if "code" in self._open:
            return "code"
        if "strong" in self._open or not _HEADINGS.isdisjoint(self._open):
            return "bold italic" if "em" in self._open else "bold"
        return "italic" if "em" in self._open else "plain"

    def _separate(self, tag: str) -> None:
        if (tag in _BLOCKS or tag == "li") and self.characters and not self._after_bullet:
            self._owed_newlines = max(self._owed_newlines, 1 if self._numbers else 2)

    def _write(self, text: str, style: Style = "plain") -> None:
        if not text:
            return
        if "td" in self._open or "th" in self._open:
            self._rows[-1][-1] += text
            return
        indent = "".join(self._indents)
        if self._owed_newlines:
            self._append(f"\n{indent}".rstrip(" ") * (self._owed_newlines - 1) + "\n", "plain")
            self._append(indent if style != "block" else "", "plain")
        self._owed_newlines, self._after_bullet = 0, False
        self._append(text if style == "block" else text.replace("\n", f"\n{indent}"), style)

    def _append(self, text: str, style: Style) -> None:
        self.characters += text
        self.styles += [style] * len(text)

    def _write_table(self) -> None:
        rows, self._rows = self._rows, []
        widths = [min(40, max(map(_width, column))) for column in zip(*rows, strict=False)]
        lines = (
            " | ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=False)).rstrip()
            for row in rows
        )
        self._write("\n".join(lines), "block")
