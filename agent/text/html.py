"""HTML as a reader sees it: lines, lists and links, and nothing invisible.

lxml parses, because the standard library's parser takes quadratic time on broken markup.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast
from urllib.parse import unquote, urljoin

from lxml import etree

from agent.core.errors import InputError

MAX_DEPTH = 500
MAX_LINKS = 2_000  # Links past this keep their words and lose their address.

_NEVER_SHOWN = re.compile("script|style|title|template|noscript|noembed|noframes|iframe|object|datalist|desc|metadata")
_BLOCK = re.compile(
    "address|article|aside|blockquote|caption|d[dlt]|details|div|fieldset|figcaption|figure|footer|form|h[1-6r]|header"
    "|li|main|nav|[ou]l|option|p|pre|section|summary|table|tr"
)
_ZERO = re.compile(r"(?:0+(?:\.0*)?|\.0+)[a-z%]*")
_TINY = re.compile(r"(?:0+(?:\.0*)?|\.0+)[a-z%]*|(?:0?\.\d+|1)p[xt]")
_FAR_OFF = re.compile(r"-\d{3}")
_WRAPPER = re.compile(r"https?://(?:www\.)?google\.com/url\?([^\s<>\"”)\]，。]*[^\s<>\"”)\]，。.,;])")


@dataclass(frozen=True)
class Visible:
    text: str  # With each link's address.
    words: str  # Only what is on the screen.
    hidden: str = ""
    asks_password: bool = False


def read_html(html: str, base: str = "", *, typed: bool = False) -> Visible:
    """`typed` is for a description: its line breaks count, and it has no style sheet to colour its background."""
    reader = _Reader(base, typed)
    parser = etree.HTMLParser(target=cast("etree.ParserTarget", reader), encoding="utf-8", huge_tree=True)
    parser.feed((b"<html><body>" if typed else b"<!doctype html>") + html.encode(errors="replace"))
    parser.close()
    return Visible("".join(reader.text), "".join(reader.words), " ".join(reader.hidden), reader.asks_password)


def unwrap_links(text: str) -> str:
    """Replace each of Google's redirects with the address that it leads to."""

    def target(match: re.Match[str]) -> str:
        found = re.search(r"(?:^|&)(?:q|url)=(https?(?::|%3[Aa])[^&]+)", match[1])
        return re.sub(r"\s", "%20", unquote(found[1])) if found else match[0]

    return _WRAPPER.sub(target, text)


@dataclass(frozen=True)
class _Style:
    """What an element hands down to its children."""

    gone: bool = False
    tiny: bool = False
    keeps_lines: bool = False
    ink: str = ""
    paper: str = ""

    @property
    def shown(self) -> bool:
        return not (self.gone or self.tiny or (self.paper and self.ink in (self.paper, "transparent")))

    def within(self, tag: str, attributes: Mapping[str, str]) -> "_Style":
        rules = _rules(attributes.get("style", ""))
        size = rules.get("font-size", "")
        return _Style(
            gone=self.gone or bool(_NEVER_SHOWN.fullmatch(tag)) or "hidden" in attributes or _hides(rules),
            tiny=bool(_TINY.fullmatch(size)) if size else self.tiny,
            keeps_lines=self.keeps_lines or tag == "pre",
            ink=_colour(rules.get("color") or attributes.get("color", "")) or self.ink,
            paper=self.paper and (_colour(rules.get("background-color") or rules.get("background", "")) or self.paper),
        )


def _rules(style: str) -> dict[str, str]:
    bare = re.sub(r"/\*.*?(?:\*/|$)|\s+|!important", "", style.lower(), flags=re.DOTALL)
    return {name: value for name, _, value in (rule.partition(":") for rule in bare.split(";"))}


def _hides(rules: Mapping[str, str]) -> bool:
    clipped = rules.get("overflow") == "hidden"
    zeroed = ("opacity", "height", "max-height", "width", "max-width") if clipped else ("opacity",)
    return (
        rules.get("display") == "none"
        or rules.get("visibility") in ("hidden", "collapse")
        or any(_ZERO.fullmatch(rules[name]) for name in zeroed if name in rules)
        or any(_FAR_OFF.match(rules[name]) for name in ("left", "top", "text-indent") if name in rules)
    )


def _colour(value: str) -> str:
    return "white" if value.lower() in ("white", "#fff", "#ffffff", "rgb(255,255,255)") else value


class _Reader:
    """Takes the parser's events one by one, so that no tree is built and nothing recurses."""

    def __init__(self, base: str, typed: bool) -> None:
        self.text: list[str] = []
        self.words: list[str] = []
        self.hidden: list[str] = []
        self.asks_password = False
        self._base = base
        self._styles = [_Style(keeps_lines=typed, paper="white" if typed else "")]
        self._lists: list[int | None] = []  # The next number of each open list; None for bullets.
        self._marker = ""
        self._link: tuple[int, int, str] | None = None  # Its depth, where its words start, and its address.
        self._links = 0
        self._after_block = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._styles) > MAX_DEPTH + 2:  # <html> and <body> come free.
            raise InputError(f"the HTML is nested more than {MAX_DEPTH} levels deep")
        self._styles.append(self._styles[-1].within(tag, attributes))
        if self._styles[-1].gone:
            return
        self._separate(tag)
        if tag == "br":
            self._write("\n")
        elif tag in ("ul", "ol"):
            self._lists.append(1 if tag == "ol" else None)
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
        if self._styles.pop().gone:
            return
        self._separate(tag)
        if tag in ("ul", "ol"):
            self._lists.pop()
        elif tag == "li":
            self._marker = ""

    def data(self, data: str) -> None:
        style = self._styles[-1]
        if not style.shown:
            self.hidden.append(data)
        elif not (self._after_block and data.isspace()):
            self._write(data if style.keeps_lines else re.sub(r"\s+", " ", data))

    def comment(self, text: str) -> None:
        self.hidden.append(text)

    def close(self) -> None:
        """The parser calls this last; everything is already written."""

    def _write(self, piece: str) -> None:
        self.text.append(self._marker + piece)
        self.words.append(piece)
        self._marker, self._after_block = "", False

    def _separate(self, tag: str) -> None:
        if _BLOCK.fullmatch(tag):
            if self.text and not self.text[-1].endswith("\n"):
                self.text.append("\n")
                self.words.append("\n")
            self._after_block = True
        elif tag in ("td", "th", "button") and self.text and not self.text[-1][-1:].isspace():
            self._write(" ")

    def _start_item(self) -> None:
        number = self._lists[-1] if self._lists else None
        self._marker = "  " * min(len(self._lists) - 1, 8) + ("- " if number is None else f"{number}. ")
        if number is not None:
            self._lists[-1] = number + 1

    def _end_link(self, start: int, href: str) -> None:
        self._link = None
        written = "".join(self.text[start:])
        label, address = unwrap_links(written.strip()), self._address(href)
        if not label or not address:
            return
        shown = re.sub(r"^(?:- |\d+\. )", "", label)
        if _bare(shown) != _bare(address):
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


def _bare(address: str) -> str:
    return re.sub(r"^(?:https?://|mailto:|tel:)", "", unquote(address).lower()).rstrip("/")
