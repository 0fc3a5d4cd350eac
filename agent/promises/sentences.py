"""Split a text into the sentences that its writer says in their own voice."""

import re
from dataclasses import dataclass

_QUOTED = re.compile(
    r"`[^`]{1,600}`|\"[^\"]{1,600}\"|“[^“”]{1,600}”|「[^「」]{1,600}」|『[^『』]{1,600}』|《[^《》]{1,200}》"
    r"|(?<!\w)['‘](?:[^'‘’]|(?<=\w)['’](?=\w)){1,300}['’](?!\w)|https?://[!-~]*[\w/]",
    re.ASCII,
)
_END = re.compile(
    r"[。！？；]+[*_]{0,2}|(?<!\b[ap]\.m)(?<!\b(?:mr|ms|dr|vs))(?<!\b(?:e\.g|i\.e|mrs))[.!?][*_]{0,2}(?=\s|$)"
    r"|(?<=[.。!！]\0)|(?<=\b[ap]\.m\.)(?= (?-i:I|The|It|You)\b)",
    re.IGNORECASE,
)
_MARKER = re.compile(r"\s*(?:([-*•+] |\d{1,2}(?:[.)] |[、）]|\.(?=[\u4e00-\u9fff])))(?:\[ \] )?|#{1,6} )?\s*")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`]*$")
_PLAIN = str.maketrans("’：，；！？（）０１２３４５６７８９", "':,;!?()0123456789", "*_\0")


@dataclass(frozen=True)
class Sentence:
    start: int
    end: int
    plain: str  # Lower case, with plain punctuation, no emphasis, and § for each quotation or link.
    line: int
    line_start: int
    opens_line: bool
    listed: bool  # Its line has a list's marker, or is indented under one.


def split_sentences(text: str) -> list[Sentence]:
    """Lines that start with ">" and blocks of code are left out."""
    sentences: list[Sentence] = []
    offset, fence = 0, ""
    for number, line in enumerate(text.split("\n")):
        mark = _FENCE.match(line)
        if fence:
            fence = "" if mark and mark[1].startswith(fence) else fence
        elif mark:
            fence = mark[1]
        elif not line.lstrip().startswith((">", "＞")):
            sentences += _split_line(line, number, offset)
        offset += len(line) + 1
    return sentences


def _split_line(line: str, number: int, offset: int) -> list[Sentence]:
    masked = _QUOTED.sub(_mask, line)
    marker = _MARKER.match(masked)
    start, listed = (marker.end(), bool(marker[1]) or line.startswith("  ")) if marker else (0, False)
    sentences: list[Sentence] = []
    for end in [*(match.end() for match in _END.finditer(masked, start)), len(masked.rstrip())]:
        piece = masked[start:end]
        if plain := " ".join(piece.translate(_PLAIN).lower().split()):
            begins = offset + end - len(piece.lstrip())
            sentences.append(Sentence(begins, offset + end, plain, number, offset, not sentences, listed))
        start = end
    return sentences


def _mask(quotation: re.Match[str]) -> str:
    """A stand-in of the same length, so that positions hold. A full stop inside still ends the sentence."""
    words = quotation[0]
    return "§" + "\0" * (len(words) - 3) + ("." if words[-2] in ".。!！" else "\0") + "\0"
