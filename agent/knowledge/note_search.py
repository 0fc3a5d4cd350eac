"""Rank notes for a query. There is no index to go stale: the owner edits these files behind Morrow's back."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Iterable

from agent.knowledge.words import is_chinese, keywords
from agent.text.strings import casefolded, one_line

WORD_LIMIT = 32
EXCERPT_LIMIT = 240


class Query:
    def __init__(self, text: str) -> None:
        self._patterns = {_stem(word): _pattern(word) for word in keywords(text)[:WORD_LIMIT]}

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def best(self, notes: Iterable[tuple[str, str]], limit: int) -> list[str]:
        """Of (path, text) pairs, the paths that hold the most and the rarest words. A word in a path counts twice."""
        matches = {path: words for path, text in notes if (words := self._found(path) + self._found(text))}
        spread = Counter(word for words in matches.values() for word in set(words))
        weight = {word: math.log(1 + len(matches) / count) for word, count in spread.items()}
        return heapq.nlargest(limit, matches, key=lambda path: sum(weight[word] for word in matches[path]))

    def excerpt(self, text: str) -> tuple[int, str]:
        """The number of the line that matches best, and its text around the match."""
        number, line = max(enumerate(text.split("\n"), 1), key=lambda pair: len(self._found(pair[1])))
        first = min((casefolded(line).find(word) for word in self._found(line)), default=0)
        start = max(0, first - EXCERPT_LIMIT // 4) if len(line) > EXCERPT_LIMIT else 0
        return number, ("…" if start else "") + one_line(line[start:], EXCERPT_LIMIT)

    def _found(self, text: str) -> list[str]:
        text = casefolded(text)
        return [stem for stem, pattern in self._patterns.items() if stem in text and pattern.search(text)]


def _stem(word: str) -> str:
    """Enough of an English word to begin its other forms."""
    return re.sub(r"(?<=[a-z]{4})(?:ing|ies|ed|es|e|y)$|(?<=[a-z]{2}[a-rt-z])s$", "", word)


def _pattern(word: str) -> re.Pattern[str]:
    stem = re.escape(_stem(word))
    if is_chinese(word):
        return re.compile(stem)
    # The stem comes before the look-behind so that the search can skip ahead to it.
    return re.compile(f"{stem}(?<![a-z0-9]{stem})" + ("" if len(stem) > 3 else "s?(?![a-z0-9])"))
