"""Give a long file to the light model, so that the deep one reads only what bears on its question."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from agent.clones.prompting import render
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.wiring import Services

if TYPE_CHECKING:
    from agent.clones.model import Reply

SHORT = 8000  # characters
LONGEST = 400_000
_LONGEST_SUMMARY = 8000
_CACHE = timedelta(days=7)

Ask = Callable[[dict[str, Any], int], Awaitable["Reply"]]


@dataclass(frozen=True)
class Reading:
    text: str
    size_before: int
    condensed: bool = False
    cached: bool = False


def exact_lines(text: str, lines: str) -> Reading:
    match = re.fullmatch(r"\s*L?(\d{1,9})(?:\s*[-–:]\s*L?(\d{1,9}))?\s*", lines)
    every = text.splitlines()
    if not match or not 1 <= int(match[1]) <= min(len(every), int(match[2] or match[1])):
        raise InputError(f"Give lines as 10-40. The file has {len(every)}.")
    return Reading("\n".join(every[int(match[1]) - 1 : int(match[2] or match[1])]), len(text))


async def condense(services: Services, ask: Ask, text: str, question: str) -> Reading:
    if len(text) <= SHORT:
        return Reading(text, len(text))
    if len(text) > LONGEST:
        raise InputError(
            f"The file has {len(text):,} characters, and {LONGEST:,} is the most to condense. Read it by lines."
        )
    model = services.settings.model.light
    name = f"condensed:{stable_key(model, text, question.strip())}"
    if cached := services.flags.value(name):
        return Reading(cached, len(text), condensed=True, cached=True)
    numbered = "\n".join(f"{number} {line}" for number, line in enumerate(text.splitlines(), 1))
    limit = min(len(text) // 2, _LONGEST_SUMMARY)
    prompt = services.redact(render("condense", services, numbered=numbered, question=question, limit=limit))
    reply = await ask({"model": model, "messages": [{"role": "user", "content": prompt}]}, 12_000)
    if reply.stop_reason != "end_turn" or not 0 < len(reply.text) < len(text):
        raise InputError("The file could not be condensed. Read it by lines.")
    services.flags.set(name, reply.text, _CACHE)
    return Reading(reply.text, len(text), condensed=True)
