"""Notice what the owner typed into the quote of an earlier message."""

import re
from collections import Counter
from collections.abc import Sequence

from agent.text.strings import shorten

# A mail app rewraps a quote, drops its markup, renumbers its lists, and writes links out in its own way.
_ADDED_BY_APPS = re.compile(r"<(?:https?|mailto|tel):[^<>]{0,2000}>|&#?\w{1,8};|^[> \t]*\d{1,3}[.)] ", re.M)
_WORD = re.compile(r"[\u2e80-\ud7ff]|[^\W_\u2e80-\ud7ff]+|[✓✔✗✘×√\U0001f300-\U0001faff]")


def edited_quote(quote: str, originals: Sequence[str], limit: int) -> str:
    """Nothing if the quote adds no word to one of the originals. Otherwise the quote, or past `limit` its new lines."""
    lines = [(line, _words(_ADDED_BY_APPS.sub(" ", line))) for line in quote.split("\n")]
    quoted = Counter(word for _, words in lines for word in words)
    surplus = min((quoted - Counter(_words(original)) for original in originals), key=Counter.total, default=quoted)
    if not surplus:
        return ""
    if len(quote) <= limit:
        return quote
    return shorten("\n".join(line for line, words in lines if not surplus.keys().isdisjoint(words)), limit)


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.casefold()) if word.isalnum() or not "\u2e80" <= word <= "\ud7ff"]
