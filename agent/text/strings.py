"""Shorten, escape and normalise text."""

import html
import re
import unicodedata

_PIECE, _MOST_MARKS = 1000, 30


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 200) -> str:
    return shorten(re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip(), limit)


def tidy_lines(text: str) -> str:
    """With no space at the end of a line, and never two blank lines in a row."""
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.split("\n"))).strip()


def escape_markdown(text: str) -> str:
    """One line that a Markdown reader shows as it stands, in a list or in a table."""
    plain = re.sub(r"([\\`*\[\]|~]|(?<!\w)_|_(?!\w))", r"\\\1", one_line(text, 1000))
    return re.sub(r"&(?=#?\w+;)", "&amp;", plain).replace("<", "&lt;")


def unescape_markdown(markdown: str) -> str:
    """Undo `escape_markdown`, for a terminal."""
    return html.unescape(re.sub(r"\\([\\`*\[\]|~_])", r"\1", markdown))


def code_block(text: str) -> str:
    """A Markdown block that the text cannot break out of."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"


def normalised(text: str) -> str:
    """NFKC, in pieces, because it sorts each run of combining marks in quadratic time. A letter keeps its marks."""
    pieces, start = [], 0
    while start < len(text):
        end = start + _PIECE
        while end < min(len(text), start + _PIECE + _MOST_MARKS) and unicodedata.category(text[end])[0] == "M":
            end += 1
        pieces.append(unicodedata.normalize("NFKC", text[start:end]))
        start = end
    return "".join(pieces)


def casefolded(text: str) -> str:
    """Without letter case or full-width forms."""
    return normalised(text).casefold()


def encodable(text: str) -> str:
    """With a "?" for each lone surrogate, which JSON can carry but UTF-8 cannot."""
    return text.encode(errors="replace").decode()
