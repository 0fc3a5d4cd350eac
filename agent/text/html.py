"""Turn the HTML of a page, a description or a mail into text, with its lines, lists and links.

lxml parses, because the standard library's parser takes quadratic time on broken markup.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, cast
from urllib.parse import unquote, urljoin

from lxml import etree

from agent.core.errors import InputError
from agent.text.catalog import reason
from agent.text.css import StyleSheet, declarations, hides
from agent.text.strings import tidy_lines

MAX_DEPTH = 500
MAX_TAGS = 200_000  # In a mail.
MAX_QUOTE_MARKS = 8  # Deeper quotes get no more, so the text stays in proportion to the HTML.
MAX_LINKS = 2_000  # Links past this keep their words and lose their address.

_NEVER_SHOWN = re.compile("script|style|title|template|noscript|noembed|noframes|iframe|object|datalist|desc|metadata")
_BLOCK = re.compile(
    "address|article|aside|blockquote|caption|center|d[dlt]|details|div|fieldset|figcaption|figure|footer|form|h[1-6r]"
    "|header|li|main|nav|[ou]l|option|p|pre|section|summary|table|tr"
)
_PARAGRAPH = re.compile("p|h[1-6]|pre|table")
_TINY = re.compile(r"(?:0+(?:\.0*)?|\.0+)[a-z%]*|(?:0?\.\d+|1)p[xt]")
_GOOGLE_REDIRECT = re.compile(r"https?://(?:www\.)?google\.com/url\?([^\s<>\"”)\]，。]*[^\s<>\"”)\]，。.,;])")

_Kind = Literal["page", "article", "description", "mail"]


@dataclass(frozen=True)
class Visible:
    text: str  # With each link's address.
    words: str  # Only what is on the screen.
    hidden: str = ""
    asks_password: bool = False


def read_html(html: str, base: str = "", *, typed: bool = False) -> Visible:
    """`typed` is for a description: its line breaks count, and it has no style sheet to colour its background."""
    return _parse(html, _Reader("description" if typed else "page", base, MAX_DEPTH))


def html_to_text(html: str) -> str:
    """An HTML mail, laid out like a plain-text one: blank lines between paragraphs, and ">" before quotes.

    Text that a style hides is kept. A mail program may show it all the same, and a lost request costs more.
    """
    if (tags := html.count("<")) > MAX_TAGS:
        raise InputError(reason("fetch.html_too_many_tags", limit=MAX_TAGS))
    # Mail programs leave thousands of tags open. The parser's work can be the depth times the number of tags.
    text = _parse(html, _Reader("mail", "", MAX_DEPTH * MAX_TAGS // (tags + 1))).text
    return tidy_lines(text)


def read_article(html: str, base: str) -> str:
    """A page for a model to read: its `<main>` first, then the rest, without what its style sheets hide."""
    reader = _Reader("article", base, MAX_DEPTH, StyleSheet(html))
    _parse(html, reader)
    start, end = reader.main or (0, 0)
    main, rest = (
        tidy_lines("".join(reader.text[start:end])),
        tidy_lines("".join(reader.text[:start] + reader.text[end:])),
    )
    return f"{main}\n\n[The rest of the page]\n{rest}" if main and rest else main or rest


def _parse(html: str, reader: "_Reader") -> Visible:
    parser = etree.HTMLParser(target=cast("etree.ParserTarget", reader), encoding="utf-8", huge_tree=True)
    parser.feed(
        (b"<html><body>" if reader.kind == "description" else b"<!doctype html>") + html.encode(errors="replace")
    )
    parser.close()
    return Visible("".join(reader.text), "".join(reader.words), " ".join(reader.hidden), reader.asks_password)


def unwrap_links(text: str) -> str:
    """Replace each of Google's redirects with the address that it leads to."""

    def target(match: re.Match[str]) -> str:
        found = re.search(r"(?:^|&)(?:q|url)=(https?(?::|%3[Aa])[^&]+)", match[1])
        return re.sub(r"\s", "%20", unquote(found[1])) if found else match[0]

    return _GOOGLE_REDIRECT.sub(target, text)


@dataclass(frozen=True)
class _Style:
    """The styles that an element's children inherit."""

    removed: bool = False
    tiny: bool = False
    keeps_lines: bool = False
    quotes: int = 0
    colour: str = ""
    background: str = ""

    @property
    def shown(self) -> bool:
        return not (self.removed or self.tiny or (self.background and self.colour in (self.background, "transparent")))

    def for_child(self, tag: str, attributes: Mapping[str, str]) -> "_Style":
        rules = declarations(attributes.get("style", ""))
        size = rules.get("font-size", "")
        return _Style(
            removed=self.removed or bool(_NEVER_SHOWN.fullmatch(tag)) or "hidden" in attributes or hides(rules),
            tiny=bool(_TINY.fullmatch(size)) if size else self.tiny,
            keeps_lines=self.keeps_lines or tag == "pre",
            quotes=self.quotes + (tag == "blockquote"),
            colour=_colour_name(rules.get("color") or attributes.get("color", "")) or self.colour,
            background=self.background
            and (_colour_name(rules.get("background-color") or rules.get("background", "")) or self.background),
        )


def _colour_name(value: str) -> str:
    return "white" if value.lower() in ("white", "#fff", "#ffffff", "rgb(255,255,255)") else value


class _Reader:
    """Takes the parser's events one by one, so that no tree is built and nothing recurses."""

    def __init__(self, kind: _Kind, base: str, max_depth: int, sheet: StyleSheet | None = None) -> None:
        self.kind = kind
        self.text: list[str] = []
        self.words: list[str] = []
        self.hidden: list[str] = []
        self.asks_password = False
        self.main: tuple[int, int] | None = None  # Where the first <main> lies in `text`.
        self._main_start = 0
        self._keeps_layout = kind in ("article", "mail")  # Paragraphs, quotes and table cells.
        self._sheet = sheet
        self._base = base
        self._max_depth = max_depth
        self._styles = [_Style(keeps_lines=True, background="white") if kind == "description" else _Style()]
        self._lists: list[int | None] = []  # The next number of each open list; None for bullets.
        self._marker = ""
        self._link: tuple[int, int, str] | None = None  # Its depth, where its words start, and its address.
        self._links = 0
        self._after_block = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._styles) > self._max_depth + 2:  # <html> and <body> do not count.
            raise InputError(reason("fetch.html_too_deep", limit=self._max_depth))
        if self._sheet and tag not in ("html", "body") and self._sheet.hides(tag, attributes):  # Scripts show those.
            attributes = {"hidden": ""}
        self._styles.append(self._styles[-1].for_child(tag, {} if self.kind == "mail" else attributes))
        if self._styles[-1].removed:
            return
        self._separate(tag, opening=True)
        if tag == "br":
            self._write("\n")
        elif tag in ("ul", "ol"):
            self._lists.append(1 if tag == "ol" else None)
        elif tag == "main":
            self._main_start = len(self.text)
        elif tag == "li":
            self._start_item()
        elif tag == "a" and not self._link and self._links < MAX_LINKS:
            self._link = (len(self._styles), len(self.text), attributes.get("href", ""))
            self._links += 1
        elif tag == "input":
            kind = attributes.get("type", "").lower()
            self.asks_password |= kind == "password"
            if kind in ("submit", "button"):
                self.data(f" {attributes.get('value', '')} ")

    def end(self, tag: str) -> None:
        if self._link and self._link[0] == len(self._styles):
            self._end_link(*self._link[1:])
        if self._styles.pop().removed:
            return
        self._separate(tag, opening=False)
        if self._keeps_layout and _PARAGRAPH.fullmatch(tag):
            self._write("\n")
        elif tag == "main":
            self.main = self.main or (self._main_start, len(self.text))
        elif tag in ("ul", "ol"):
            self._lists.pop()
        elif tag == "li":
            self._marker = ""

    def data(self, data: str) -> None:
        style = self._styles[-1]
        if not style.shown:
            self.hidden.append(data)
        elif style.keeps_lines:
            if not (self._after_block and data.isspace()):
                self._write(data)
        elif words := re.sub(r"\s+", " ", data.lstrip() if self._last().isspace() else data):
            self._write(words)

    def comment(self, text: str) -> None:
        self.hidden.append(text)

    def close(self) -> None:
        """The parser calls this last; everything is already written."""

    def _write(self, piece: str) -> None:
        text = self._marker + piece
        if self._keeps_layout and (marks := "> " * min(self._styles[-1].quotes, MAX_QUOTE_MARKS)):
            text = (marks if self._last() == "\n" else "") + re.sub(r"\n(?!\Z)", f"\n{marks}", text)
        self.text.append(text)
        self.words.append(piece)
        self._marker, self._after_block = "", False

    def _last(self) -> str:
        return self.text[-1][-1:] if self.text else "\n"

    def _separate(self, tag: str, *, opening: bool) -> None:
        if _BLOCK.fullmatch(tag):
            if self._last() != "\n":
                self.text.append("\n")
                self.words.append("\n")
            self._after_block = True
        elif tag in ("td", "th", "button"):
            if not self._last().isspace():
                self._write(" ")
            if opening and tag != "button" and self._keeps_layout and self._last() != "\n":
                self.text.append("| ")

    def _start_item(self) -> None:
        number = self._lists[-1] if self._lists else None
        self._marker = "  " * min(len(self._lists) - 1, 8) + ("- " if number is None else f"{number}. ")
        if number is not None:
            self._lists[-1] = number + 1

    def _end_link(self, start: int, href: str) -> None:
        self._link = None
        written = "".join(self.text[start:])
        label, address = unwrap_links(written.strip()), self._address(href)
        if not address or not (label or self.kind == "mail"):  # A mail's button is often only a picture.
            return
        shown = re.sub(r"^(?:> )*(?:- |\d+\. )?", "", label)
        if _without_scheme(shown) != _without_scheme(address):
            whole = written.rstrip()
            self.text[start:] = [f"{whole} ({address}){written[len(whole) :]}"]
        elif address.startswith("http") and not (start and self.text[start - 1].endswith(('"', "“", "「"))):
            # In quotation marks a name that the editor made into a link stays as it was typed.
            self.text[start:] = [unwrap_links(written).replace(shown, address)]

    def _address(self, href: str) -> str:
        try:
            address = unwrap_links(urljoin(self._base, href.strip()))
        except ValueError:
            return ""
        usable = re.match(r"(?i)https?://|mailto:|tel:", address) and not href.startswith("#")
        return re.sub(r"\s", "%20", address) if usable else ""


def _without_scheme(address: str) -> str:
    return re.sub(r"^(?:https?://|mailto:|tel:)", "", unquote(address).lower()).rstrip("/")
