"""A clone's checkpoint. The history only grows, and the system prompt and tools never change: the API insists."""

from decimal import Decimal
from typing import Any

from pydantic import BaseModel

Json = dict[str, Any]


class Ending(BaseModel, frozen=True):
    done: bool
    text: str


class Conversation(BaseModel):
    model: str
    system: str
    tools: list[Json]
    messages: list[Json]
    stop_reason: str | None = None
    results: dict[str, Json] = {}  # of the last reply's calls, as each finishes
    failures: dict[str, int] = {}  # how often each identical call has failed
    children: dict[str, list[str]] = {}  # the paths that each spawn call was given
    versions: dict[str, str] = {}  # of the notes that it has read whole
    previewed: dict[str, tuple[int, str]] = {}  # a preview's slots, with minutes and title
    sent_back: int | None = None  # the turn in which a promise was turned back
    turns: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost: Decimal = Decimal(0)
    ending: Ending | None = None

    def add(self, role: str, content: str | list[Json]) -> None:
        self.messages.append({"role": role, "content": content})

    def blocks(self, role: str) -> list[Json]:
        return [block for message in self.messages if message["role"] == role for block in blocks_of(message)]

    def request(self) -> Json:
        """One cache marker serves the next run, which shares the tools and system prompt; the other, the next turn."""
        cached = {"cache_control": {"type": "ephemeral"}}
        system = [{"type": "text", "text": self.system, **cached}]
        return {"model": self.model, "system": system, "tools": self.tools, "messages": self.messages, **cached}


def blocks_of(message: Json) -> list[Json]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
