"""The words for playing the model with a plain function."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from agent.sandbox.wire import Json


def blocks(content: Any) -> list[Json]:
    """Content in its long form: a string is one text block."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or ())


def _text(content: Any) -> str:
    return "\n".join(block["text"] for block in blocks(content) if block["type"] == "text")


@dataclass
class ModelRequest:
    body: Json = field(repr=False)
    size: int
    at: datetime
    sent: Json = field(default_factory=dict, repr=False)  # On the OpenAI endpoint, what `body` was translated from.

    @property
    def is_probe(self) -> bool:
        """Whether this is `init` or `doctor` asking for a trial tool call."""
        return "report_ready" in self.tools

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def system(self) -> str:
        return _text(self.body.get("system"))

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", ())]

    @property
    def prompt(self) -> str:
        return _text(self.body["messages"][0]["content"])

    @property
    def turn(self) -> int:
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def results(self) -> list[str]:
        return [_text(block.get("content")) for block in self._results()]

    @property
    def errors(self) -> list[str]:
        return [_text(block.get("content")) for block in self._results() if block.get("is_error")]

    @property
    def text(self) -> str:
        """The system prompt and every message, with tool inputs and results. Not the tools' descriptions."""
        found, pending = [self.system], [message["content"] for message in reversed(self.body["messages"])]
        while pending:
            value = pending.pop()
            if isinstance(value, str):
                found.append(value)
            elif isinstance(value, list):
                pending += reversed(value)
            elif isinstance(value, dict):
                plumbing = ("type", "id", "tool_use_id", "signature", "cache_control") if "type" in value else ()
                pending += [item for key, item in reversed(value.items()) if key not in plumbing]
        return "\n".join(found)

    def _results(self) -> list[Json]:
        return [block for block in blocks(self.body["messages"][-1]["content"]) if block["type"] == "tool_result"]


@dataclass
class Reply:
    """Left at "auto", the stop reason follows from the content. `usage` overrides the counted figures."""

    content: list[Json] = field(default_factory=list)
    stop_reason: str | None = "auto"
    usage: Json = field(default_factory=dict)


Script = Callable[[ModelRequest], Reply | str]


def say(text: str) -> Reply:
    return Reply([{"type": "text", "text": text}] if text else [])


def call(name: str, /, **input: Any) -> Reply:
    return calls((name, input))


def calls(*uses: tuple[str, Json]) -> Reply:
    return Reply([{"type": "tool_use", "name": name, "input": input} for name, input in uses])


def steps(*replies: Reply | str) -> Script:
    """Answer each conversation's first turn with the first reply, and so on; then say "Done."."""
    return lambda request: replies[request.turn] if request.turn < len(replies) else "Done."


def passing_probes(script: Script) -> Script:
    """Make the trial tool call when asked for it, and otherwise follow the script."""
    return lambda request: call("report_ready", word="morrow") if request.is_probe else script(request)
