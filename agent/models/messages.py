"""A conversation with a model in Morrow's own types. Each provider translates to and from these."""

import json
import secrets
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

Json = dict[str, Any]
# "paused" asks to be sent back as it is. After "incomplete" no tool may run: a call may have been cut in half.
Stop = Literal["finished", "tool_calls", "paused", "incomplete"]


class Opaque(BaseModel, frozen=True):
    """Fields that only one provider or model understands, such as thinking and signatures. Replayed only there."""

    origin: str
    data: Json


class ToolSpec(BaseModel, frozen=True):
    name: str
    description: str = ""
    parameters: Json = {}  # a JSON Schema
    hosted: Opaque | None = None  # the definition of a tool that the provider runs itself


class Image(BaseModel, frozen=True):
    media_type: str
    base64: str


class Text(BaseModel, frozen=True):
    kind: Literal["text"] = "text"
    text: str


class ToolCall(BaseModel, frozen=True):
    kind: Literal["call"] = "call"
    # Morrow's own, because providers send empty ids, repeat them, or use characters that another one refuses.
    id: str = Field(default_factory=lambda: f"call_{secrets.token_hex(12)}")
    provider_id: str = ""
    name: str
    arguments: Json
    unreadable: bool = False  # the model's arguments were not a JSON object


class HostedCall(BaseModel, frozen=True):
    """The provider ran one of its own tools."""

    kind: Literal["hosted call"] = "hosted call"
    name: str
    arguments: Json


class HostedResult(BaseModel, frozen=True):
    """What the provider's own tool returned. It is always outside text."""

    kind: Literal["hosted result"] = "hosted result"
    content: Any


class ToolResult(BaseModel, frozen=True):
    call_id: str
    text: str = ""
    images: tuple[Image, ...] = ()
    is_error: bool = False


class UserMessage(BaseModel, frozen=True):
    role: Literal["user"] = "user"
    text: str


class ToolResults(BaseModel, frozen=True):
    role: Literal["tools"] = "tools"
    results: tuple[ToolResult, ...]


Part = Annotated[Text | ToolCall | HostedCall | HostedResult, Field(discriminator="kind")]


class ModelMessage(BaseModel, frozen=True):
    role: Literal["model"] = "model"
    parts: tuple[Part, ...]
    stop: Stop
    stop_detail: str = ""  # the provider's own word for it, for an error message
    opaque: Opaque | None = None

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def answer(self) -> str:
        """The text after the last hosted result. An answer with citations comes in parts that join without a gap."""
        last = max((index for index, part in enumerate(self.parts) if isinstance(part, HostedResult)), default=-1)
        return "".join(part.text for part in self.parts[last + 1 :] if isinstance(part, Text)).strip()

    @property
    def plain_text(self) -> str:
        """All of its text and hosted results, for a model that did not write it."""
        return "".join(
            part.text
            if isinstance(part, Text)
            else f"\n[From the web: {json.dumps(part.content, ensure_ascii=False)}]\n"
            for part in self.parts
            if isinstance(part, Text | HostedResult)
        ).strip()

    def opaque_for(self, origin: str) -> Json:
        return self.opaque.data if self.opaque and self.opaque.origin == origin else {}


Message = Annotated[UserMessage | ModelMessage | ToolResults, Field(discriminator="role")]


class Request(BaseModel, frozen=True):
    messages: Sequence[Message]
    max_tokens: int
    system: str = ""  # a request with one is part of a longer conversation, and worth caching
    tools: Sequence[ToolSpec] = ()

    def tools_for(self, provider: str) -> list[ToolSpec]:
        return [tool for tool in self.tools if tool.hosted is None or tool.hosted.origin == provider]

    def messages_for(self, origin: str) -> list[Message]:
        """A paused reply is half a turn, which only its own model can go on with. Otherwise it is left out."""
        kept: list[Message] = []
        goes_on = True  # whether `origin` writes whatever follows
        for message in reversed(self.messages):
            if isinstance(message, ModelMessage):
                is_own = bool(message.opaque_for(origin))
                if message.stop != "paused":
                    goes_on = is_own
                elif not (goes_on and is_own):
                    continue
            kept.append(message)
        return kept[::-1]
