"""Give a long file to the light model, so that the deep one reads only what bears on its question."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta

from agent.clones.prompting import Prompts
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.core.settings import Settings, Tier
from agent.models.messages import Request, UserMessage
from agent.models.metering import Reply
from agent.models.provider import BadRequest
from agent.store.flags import Flags

SHORT = 8000  # characters
LONGEST = 400_000
_LONGEST_SUMMARY = 8000
_CACHE = timedelta(days=7)

Ask = Callable[[Tier, Request], Awaitable[Reply]]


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


class Condenser:
    def __init__(self, prompts: Prompts, flags: Flags, redact: Redactor, settings: Settings) -> None:
        self._prompts = prompts
        self._flags = flags
        self._redact = redact
        self._settings = settings

    async def condense(self, ask: Ask, text: str, question: str) -> Reading:
        if len(text) <= SHORT:
            return Reading(text, len(text))
        if len(text) > LONGEST:
            raise InputError(
                f"The file has {len(text):,} characters, and {LONGEST:,} is the most to condense. Read it by lines."
            )
        name = f"condensed:{stable_key(self._settings.models_for('light')[0].name, text, question.strip())}"
        if cached := self._flags.value(name):
            return Reading(cached, len(text), condensed=True, cached=True)
        numbered = "\n".join(f"{number} {line}" for number, line in enumerate(text.splitlines(), 1))
        limit = min(len(text) // 2, _LONGEST_SUMMARY)
        prompt = self._redact(self._prompts.render("condense", numbered=numbered, question=question, limit=limit))
        try:
            reply = (await ask("light", Request(messages=[UserMessage(text=prompt)], max_tokens=12_000))).message
        except BadRequest as error:
            raise InputError(f"{error} Read the file by lines.") from None
        if reply.stop != "finished" or not 0 < len(reply.answer) < len(text):
            raise InputError("The file could not be condensed. Read it by lines.")
        self._flags.set(name, reply.answer, _CACHE)
        return Reading(reply.answer, len(text), condensed=True)
