"""A clone's checkpoint. The system prompt and tools never change, and the history only grows while it fits."""

import json
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from agent.models.anthropic import format_1
from agent.models.messages import Message, ModelMessage, Part, ToolResult, ToolSpec
from agent.text.catalog import Reason


class Ending(BaseModel, frozen=True):
    done: bool
    text: str  # the answer, or in English why it failed
    cause: Reason | None = None  # why it failed, when Morrow says so and not the model

    @classmethod
    def failed(cls, cause: Reason) -> "Ending":
        return cls(done=False, text=cause.words("en"), cause=cause)


class Conversation(BaseModel):
    format: Literal[2] = 2
    model: str  # the one that answered last
    system: str
    tools: list[ToolSpec]
    messages: list[Message]
    results: dict[str, ToolResult] = {}  # of the last reply's calls, as each finishes
    failures: dict[str, int] = {}  # how often each identical call has failed
    children: dict[str, list[str]] = {}  # the paths that each spawn call was given
    versions: dict[str, str] = {}  # of the notes that it has read whole
    written_by_run: set[str] = set()  # the calls whose results show no URL; see `Result`
    previewed: dict[str, tuple[int, str]] = {}  # a preview's slots, with minutes and title
    sent_back: int | None = None  # the turn in which a message was refused for an unkept promise
    approved: dict[str, ToolResult] = {}  # by signature: the call that the owner approved, made before turn one
    sent_before_wait: set[str] = set()  # its effects when it last woke; it may answer the owner once more after them
    replies_seen: int = 0  # of third parties
    turns: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost: Decimal = Decimal(0)
    ending: Ending | None = None

    def model_parts(self) -> list[Part]:
        return [part for message in self.messages if isinstance(message, ModelMessage) for part in message.parts]


def read_checkpoint(saved: str | None) -> Conversation | None:
    """One that cannot be read starts again. The owner need not be told: its effects are still known by their keys."""
    try:
        fields = json.loads(saved or "")
        return Conversation.model_validate(fields if "format" in fields else format_1.upgrade(fields))
    except (ValueError, LookupError, TypeError):
        return None
