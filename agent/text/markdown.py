"""Markdown as HTML that says what the text says. Where formatting would change that, the text is shown as typed.

HTML in the text stays text, and no image is fetched.
"""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

_LINK = re.compile(r"(?:https?://|mailto:|tel:|obsidian://)", re.I)
_RUN = re.compile(r"\*+|~+|_+")
_OPENS, _CLOSES = "([{\"'“‘—", ")]}\"'”’—.,;:!?"
_FIRST_WIDE = "\u2e80"  # from here on, scripts that put no space around a stressed word
_LONGEST_PATH = 200
_FIGURE = re.compile(r"[\d\s.,%$€£¥]+")
_COMPARISON = re.compile(r"\s*> ?[=\d$€£¥]")
_SIGNIFICANT = re.compile(r"[^\W_]|[^\x00-\x7f\s]")  # all but the characters that markup is made of


def render_markdown(markdown: str) -> str:
    parser, lines = _parser(), re.split(r"\r\n?|\n", markdown)
    pieces = []
    for block in _blocks(parser.parse(markdown)):
        source = "\n".join(lines[slice(*block[0].map or (0, 0))]).rstrip()
        if _changes_meaning(block, source):
            pieces.append(_line_by_line(source) if _holds_no_code(block) else render_verbatim(source))
        else:
            pieces.append(parser.renderer.render(block, parser.options, {}))
    return "".join(pieces)


def render_verbatim(text: str) -> str:
    """Every character as it stands."""
    return _paragraph(map(html.escape, text.split("\n")))


def _line_by_line(source: str) -> str:
    """With no list, table or quote, but with each line's own bold words and links."""
    parser, rendered = _parser(), []
    for line in source.split("\n"):
        is_whole = not _loses_text(parser.parseInline(line), line)
        rendered.append(parser.renderInline(line) if is_whole else html.escape(line))
    return _paragraph(rendered)


def _paragraph(lines: Iterable[str]) -> str:
    kept_spaces = (re.sub(r"(?<![^ ]) ", "&nbsp;", line) for line in lines)
    return "<p>" + "<br>\n".join(kept_spaces) + "</p>\n"


def _blocks(tokens: list[Token]) -> Iterator[list[Token]]:
    start = 0
    for at, token in enumerate(tokens):
        if token.level == 0 and token.nesting < 1:
            yield tokens[start : at + 1]
            start = at + 1


def _holds_no_code(block: list[Token]) -> bool:
    return not any(token.type in ("fence", "code_block") for token in block)


def _changes_meaning(block: list[Token], source: str) -> bool:
    is_comparison = block[0].type == "blockquote_open" and _COMPARISON.match(source)  # "> 5 days"
    return bool(is_comparison) or _renumbers(block) or _drops_signs(block) or _loses_text(block, source)


def _renumbers(block: list[Token]) -> bool:
    """A reader counts a list's items 1, 2, 3, whatever was typed."""
    counts: list[int] = []
    for token in block:
        if token.type == "ordered_list_open":
            counts.append(0)
        elif token.type == "ordered_list_close":
            counts.pop()
        elif token.type == "list_item_open" and token.info:
            counts[-1] += 1
            if token.info != str(counts[-1]):
                return True
    return False


def _drops_signs(block: list[Token]) -> bool:
    """A bullet in place of the "+" of "+ 5" or the "-" of "- 3"."""
    items = ((token.markup, block[at + 2 : at + 3]) for at, token in enumerate(block) if token.type == "list_item_open")
    return any(
        bullet == "+" or (bullet in "-*" and any(_FIGURE.fullmatch(each.content) for each in text))
        for bullet, text in items
    )


def _loses_text(tokens: list[Token], source: str) -> bool:
    """Such as a table's surplus cell, a link's title, or whatever is nested too deep."""
    return not _characters(source) <= _characters("".join(_shown(tokens)))


def _shown(tokens: list[Token]) -> Iterator[str]:
    for token in tokens:
        if token.children is not None:
            yield from _shown(token.children)
        elif token.type == "link_open":
            yield f"{token.attrs['href']} {unquote(str(token.attrs['href']))}"
        elif token.type == "fence":
            yield f"{token.info.strip().partition(' ')[0]} {token.content}"  # the first word names the language
        else:
            yield token.info + token.content


def _characters(text: str) -> Counter[str]:
    return Counter(_SIGNIFICANT.findall(html.unescape(text)))


def _literal_marks(state: StateInline, silent: bool) -> bool:
    """Keep the marks of 5*3*2, 长*宽*高, __init__ and C:\\docs\\*.txt, which Markdown would take for formatting."""
    text, at = state.src, state.pos
    if run := _RUN.match(text, at, state.posMax):
        marks = run[0]
        if marks[0] != "_" and not _is_inside_word(text[at - 1 : at], marks, text[run.end() : run.end() + 1]):
            return False
    elif text[at] == "\\" and _is_in_path(text, at):
        marks = "\\"
    else:
        return False
    if not silent:
        state.pending += marks
    state.pos += len(marks)
    return True


def _is_inside_word(before: str, marks: str, after: str) -> bool:
    if not (before.strip() and after.strip()) or before in _OPENS or after in _CLOSES:
        return False
    return len(marks) == 1 or max(before, after) < _FIRST_WIDE


def _is_in_path(text: str, at: int) -> bool:
    """Its word holds a backslash before a letter, which no escape is. Escaped text has its backslashes doubled."""
    before = re.split(r"\s", text[max(0, at - _LONGEST_PATH) : at])[-1]
    after = re.split(r"\s", text[at : at + _LONGEST_PATH], maxsplit=1)[0]
    return re.search(r"\\[^\W_]", (before + after).replace("\\\\", "")) is not None


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """So that prices[2](3) is no link."""
        return _LINK.match(url) is not None


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("js-default", {"html": False, "breaks": True, "maxNesting": 20})
    parser.inline.ruler.before("escape", "literal_marks", _literal_marks)
    # Link definitions would be in the text but not on the page, and a line under a sum makes no heading.
    return parser.disable(["image", "reference", "lheading"])
