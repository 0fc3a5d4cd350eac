"""Which words count as the owner's own, in a message that also holds or answers outside text."""

import re
from collections.abc import Iterator, Sequence

from agent.text.strings import casefolded

_WORD = re.compile(r"[\u2e80-\ud7ff]|[^\W_\u2e80-\ud7ff]+")
_SHORTEST_ECHO = 5  # words, or Chinese characters; anyone may type fewer by chance
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)、])\s+")
_GREETING = re.compile(r"(?i)\A\s*(?:hi|hello|hey|dear|thanks|ok|你好|您好)(?: \w+)?[,，:：]? *\n")
_ABBREVIATION = re.compile(r"(?i)(?:\b(?:e\.g|i\.e|[ap]\.m|etc|vs|mrs?|ms|dr|prof|st|approx|incl|[a-z])|\.)\.$")
_CLOSERS = {'"': '"', "“": "”", "‘": "’", "'": "'", "「": "」", "『": "』", "«": "»", "(": ")", "（": "）", "`": "`"}
_STOPS = ".!?。！？"


def before_echo(words: str, outside_texts: Sequence[str]) -> str:
    """The words up to the first line that repeats outside text: some mail apps quote without marking the quote."""
    earlier, lines = [_squeezed(text) for text in outside_texts], words.split("\n")
    for number, line in enumerate(lines if earlier else ()):
        squeezed = _squeezed(line)
        if squeezed.count(" ") > _SHORTEST_ECHO and any(squeezed in text for text in earlier):
            return "\n".join(lines[:number]).strip()
    return words


def whole_sentence(text: str, words: str) -> str:
    """The sentence of `words` that `text` repeats, as the owner typed it. Empty for a part of one, which may mean the
    opposite, and for one that the owner only quotes."""
    wanted = _comparable(text)
    return next((each for each in _sentences(words) if wanted and _comparable(each) == wanted), "")


def _sentences(words: str) -> Iterator[str]:
    """When unsure it does not split, which costs only an approval."""
    closers: list[str] = []
    sentence = ""
    for paragraph in _paragraphs(words):
        for at, character in enumerate(paragraph):
            before, after = paragraph[at - 1 : at] if at else " ", paragraph[at + 1 : at + 2]
            sentence += character
            if character in "'’" and before.isalnum() and (after.isalnum() or not closers):
                continue  # an apostrophe
            if closers and character == closers[-1]:
                closers.pop()
            elif character in _CLOSERS:
                closers.append(_CLOSERS[character])
            elif character in _STOPS and not closers and _ends_sentence(sentence, after):
                yield sentence.strip()
                sentence = ""
        if not closers:
            if not sentence.endswith("…"):  # the message was cut there
                yield sentence.strip()
            sentence = ""


def _ends_sentence(sentence: str, after: str) -> bool:
    if not sentence[-1].isascii():
        return not after or after not in _STOPS
    return after in ("", " ") and not _ABBREVIATION.search(sentence[-10:])


def _paragraphs(words: str) -> Iterator[str]:
    """Mail is wrapped at any word, so a line break alone ends nothing. What follows a colon depends on it."""
    lines: list[str] = []
    is_introduced = False
    for line in _GREETING.sub("", words).split("\n"):
        if line.lstrip().startswith(">"):
            continue
        if not is_introduced and (not line.strip() or _BULLET.match(line)):
            yield " ".join(lines)
            lines = []
        if line.strip():
            lines.append(" ".join(_BULLET.sub("", line).split()))
            is_introduced = line.rstrip().endswith((":", "：")) or (is_introduced and bool(_BULLET.match(line)))
    yield " ".join(lines)


def _comparable(sentence: str) -> str:
    return re.sub(r"\s", "", casefolded(_BULLET.sub("", sentence)).replace("’", "'")).rstrip(".!。")


def _squeezed(text: str) -> str:
    return f" {' '.join(word for word in _WORD.findall(text.casefold()) if word.isalnum())} "
