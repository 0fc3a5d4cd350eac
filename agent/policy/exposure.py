"""When a tool's result exposes a run to outside text, and which URLs an exposed run may use.

A URL that the model makes up can carry private text out, so an exposed run uses only those that it was shown.
"""

import re
from collections.abc import Iterator, Set
from typing import Literal

# What a tool can return:
#   "outside": text that anyone may have written, in its results and its errors
#   "inbox":   the same, from the owner's own mail, after which more needs approval (see `agent.policy.approval`)
#   "mixed":   the owner's data, parts of which an exposed run or a stranger wrote; its errors are Morrow's own words
#   "own":     only Morrow's and the owner's words, or what the run has been exposed to already
Reads = Literal["outside", "inbox", "mixed", "own"]

_URL = re.compile(r"https?://[^\s<>\"'`()\[\]{}\\，。；、（）“”]+", re.IGNORECASE)
_NAMES_AN_ADDRESS = re.compile(r"(?i)(?:ur[li]|link|href|site|host|domain|endpoint)s?$")
RUN_WRITTEN = "outside-run"  # begins the tag round text that an earlier run wrote
_RUN_WRITTEN = re.compile(f"<({RUN_WRITTEN}-[0-9a-f]+)>")
_PUNCTUATION = ".,;:!?*"


def result_exposes(reads: Reads, outside_text: bool | None) -> bool:
    """`outside_text` is what the result says of itself. One that says nothing is judged by its tool."""
    return reads != "own" if outside_text is None else outside_text


def error_exposes(reads: Reads) -> bool:
    return reads in ("outside", "inbox")


def urls_in(value: object) -> set[str]:
    """In a string, or in any string of a JSON value."""
    return {url.rstrip(_PUNCTUATION) for text in _strings(value) for url in _URL.findall(text)}


def spellings_of_urls(value: object) -> set[str]:
    """Also with the brackets that may be part of one, as in https://example.org/Mercury_(planet)."""
    words = {word for text in _strings(value) for word in re.findall(r"(?i)https?://[^\s<>\"，。]+", text)}
    return urls_in(value) | words | {word.rstrip(_PUNCTUATION) for word in words}


def addresses_in_arguments(arguments: object) -> set[str]:
    """What a server's tool may open: any URL, and whatever an argument that is named like one holds."""
    found = urls_in(arguments)
    if isinstance(arguments, dict | list):
        for name, value in arguments.items() if isinstance(arguments, dict) else enumerate(arguments):
            named = map(str.strip, _strings(value)) if _NAMES_AN_ADDRESS.search(str(name)) else ()
            found |= set(filter(None, named)) | addresses_in_arguments(value)
    return found


def was_shown(url: str, shown: object) -> bool:
    """For an address exactly as it will be opened: a bracket ends one in prose, but not in a request."""
    return any(url in text for text in _strings(shown))


def without_run_written(prompt: str) -> str:
    """A run may have made up the URLs in what it wrote. A forged tag can only take more away."""
    kept, position = [], 0
    for opening in _RUN_WRITTEN.finditer(prompt):
        if (end := prompt.find(f"</{opening[1]}>", opening.end())) > position:
            kept.append(prompt[position : opening.start()])
            position = end
    return " ".join([*kept, prompt[position:]])


def hide_urls(text: str, urls: Set[str]) -> str:
    return _URL.sub(lambda url: "[unseen URL]" if url[0].rstrip(_PUNCTUATION) in urls else url[0], text)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value.keys(), *value.values()] if isinstance(value, dict) else value:
            yield from _strings(item)
