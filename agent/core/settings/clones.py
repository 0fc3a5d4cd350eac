"""The limits of a clone, and the toolsets and MCP servers that it may be granted."""

import re
from typing import Annotated

from pydantic import Field, model_validator

from agent.core.settings.fields import (
    Count,
    Names,
    Seconds,
    Section,
    Texts,
    WebUrl,
)

_RESERVED_NAMES = ("calendar", "clones", "files", "mail", "memory", "phone", "skills", "vault", "web")
# An MCP server could have one of the newer names before the toolset did. It keeps the name, and hides the toolset.
TOOLSETS = tuple(sorted((*_RESERVED_NAMES, "code", "inbox", "workspace")))


class Clones(Section):
    default_tools: Names = list(TOOLSETS)
    slots: Annotated[int, Field(ge=3, le=64)] = 4
    workers: Count = 1
    idle_seconds: Annotated[float, Field(ge=0)] = 300
    max_turns: Count = 30
    max_seconds: Seconds = 1200
    trace_days: Count = 30


class McpServer(Section):
    command: Texts = []
    env: dict[str, str] = {}
    url: WebUrl = ""
    headers: dict[str, str] = {}
    timeout_seconds: Seconds = 60

    @model_validator(mode="after")
    def _one_transport(self) -> "McpServer":
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        return self


def check_server_name(name: str) -> str:
    if name.lower() in _RESERVED_NAMES or not re.fullmatch(r"[A-Za-z0-9_-]{1,24}", name):
        raise ValueError("a server's name is up to 24 letters, digits, - or _, and not that of a built-in toolset")
    return name.lower()
