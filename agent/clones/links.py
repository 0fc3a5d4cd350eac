"""An exposed run opens only URLs that it was shown. One that it made up can carry private text out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agent.core.errors import InputError

if TYPE_CHECKING:
    from agent.clones.clone import Clone

_URL = re.compile(r"https?://[^\s<>\"'`()\[\]{}\\，。；、（）“”]+", re.IGNORECASE)
_PUNCTUATION = ".,;:!?*"
_MADE_UP = "made-up urls"  # a checkpoint that the whole tree shares
_ONLY_SHOWN = "This run has read outside text, so it may use only URLs that it was shown, word for word."


def check_urls(clone: Clone, arguments: object) -> None:
    """For any tool that might open one, now or through a child, a timer or a note that is read back."""
    if _not_shown(clone, arguments):
        raise InputError(_ONLY_SHOWN)


def check_target(clone: Clone, url: str) -> None:
    """For an address as it will be opened: brackets end one in prose but not in a request, and HTML can spell one."""
    if clone.attempt.run.grant.exposed and not any(url in text for text in _strings(_shown(clone))):
        raise InputError(_ONLY_SHOWN)


def note_made_up(clone: Clone, written: object, source: object = ()) -> None:
    """Remember the URLs in a model's words that neither the conversation nor `source` showed it."""
    if urls := _not_shown(clone, written) - _urls(source):
        attempt, known = clone.attempt, "\n".join(sorted(urls | _made_up(clone)))
        attempt.with_retries(lambda: clone.services.progress.save_checkpoint(attempt.lease, _MADE_UP, known))


def without_made_up(clone: Clone, result: str) -> str:
    """A child's summary, an error or a mail read back would otherwise show the run its own invention."""
    urls = _made_up(clone) if clone.attempt.run.grant.exposed else set()
    if not urls:
        return result
    return _URL.sub(lambda url: "[unseen URL]" if url[0].rstrip(_PUNCTUATION) in urls else url[0], result)


def _made_up(clone: Clone) -> set[str]:
    attempt = clone.attempt
    return set(
        (attempt.with_retries(lambda: clone.services.progress.checkpoint(attempt.run.id, _MADE_UP)) or "").split()
    )


def _not_shown(clone: Clone, value: object) -> set[str]:
    urls = _urls(value) if clone.attempt.run.grant.exposed else set()
    return urls - _urls(_shown(clone)) if urls else urls


def _shown(clone: Clone) -> list[object]:
    conversation = clone.conversation
    from_the_web = [block for block in conversation.blocks("assistant") if block["type"].endswith("_tool_result")]
    return [conversation.blocks("user"), from_the_web]


def _urls(value: object) -> set[str]:
    return {url.rstrip(_PUNCTUATION) for text in _strings(value) for url in _URL.findall(text)}


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value.keys(), *value.values()] if isinstance(value, dict) else value:
            yield from _strings(item)
