"""Everything that makes one clone differ from another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agent.clones.clone import Clone, Role
from agent.clones.tool import Tool
from agent.core.errors import InputError
from agent.models.messages import ToolCall


class SendBack(InputError):
    """The clone's message is refused, and the clone is told why so that it can try again."""


@dataclass(frozen=True)
class Opening:
    system: str
    query: str
    outside_text: bool  # whether the query holds any
    owners_text: str = ""  # the parts that are the owner's own words, whatever the rest is


@dataclass(frozen=True)
class FirstCall:
    """A call that the owner has approved. It is made before the first turn, and its result ends the opening."""

    call: ToolCall
    report_error: Callable[[str], None]


@dataclass(frozen=True)
class Assignment:
    role: Role
    opening: Callable[[], Opening]  # not called when the clone resumes
    tools: Sequence[Tool] = ()  # beside those of its toolsets
    approved_call: FirstCall | None = None
    max_tokens: int = 16_000
    deliver: Callable[[Clone, str], None] | None = None  # takes the final answer, and may raise SendBack
