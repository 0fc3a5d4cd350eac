"""When a tool's result exposes a run to outside text, and which URLs an exposed run may use.

A URL that the model makes up can carry private text out, so an exposed run uses only those that it was shown.
"""

import re
from collections.abc import Iterator, Set
from typing import Literal

# What a tool can return:
#   "outside": text that anyone may have written, in its results and its errors
#   "mixed":   the owner's data, parts of which an exposed run or a stranger wrote; its errors are Morrow's own words
#   "own":     only Morrow's and the owner's words, or what the run has been exposed to already
Reads = Literal["outside", "mixed", "own"]

_URL = re.compile(r"https?://[^\s<>\"'`()\[\]{}\\，。；、（）“”]+", re.IGNORECASE)
_PUNCTUATION = ".,;:!?*"


def result_exposes(reads: Reads, outside_text: bool | None) -> bool:
    """`outside_text` is what the result says of itself. One that says nothing is judged by its tool."""
    return reads != "own" if outside_text is None else outside_text


def error_exposes(reads: Reads) -> bool:
    return reads == "outside"


def urls_in(value: object) -> set[str]:
    """In a string, or in any string of a JSON value."""
    return {url.rstrip(_PUNCTUATION) for text in _strings(value) for url in _URL.findall(text)}


def was_shown(url: str, shown: object) -> bool:
    """For an address exactly as it will be opened: a bracket ends one in prose, but not in a request."""
    return any(url in text for text in _strings(shown))


def hide_urls(text: str, urls: Set[str]) -> str:
    return _URL.sub(lambda url: "[unseen URL]" if url[0].rstrip(_PUNCTUATION) in urls else url[0], text)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value.keys(), *value.values()] if isinstance(value, dict) else value:
            yield from _strings(item)
