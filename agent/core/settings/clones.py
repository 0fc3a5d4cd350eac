"""The limits of a clone, and the toolsets and MCP servers that it may be granted."""

import re
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field, model_validator

from agent.core.settings.fields import (
    Count,
    Names,
    Seconds,
    Secret,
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

    @property
    def total_slots(self) -> int:
        return self.slots * self.workers


class McpServer(Section):
    command: Texts = []
    env: dict[str, str] = {}
    url: WebUrl = ""
    headers: dict[str, str] = {}
    timeout_seconds: Seconds = 60
    purpose: Annotated[str, Field(max_length=200)] = ""
    approve: Names = []
    scopes: Texts = []
    # For a service that does not let a client register itself:
    issuer: WebUrl = ""
    client_id: str = ""
    client_secret: Secret = ""

    def needs_approval(self, name: str, tool: str) -> bool:
        """A mark may give the tool's own name, or the one that a clone sees."""
        return any(
            fnmatchcase(each, mark) for mark in self.approve for each in (tool.lower(), f"{name}__{tool.lower()}")
        )

    @model_validator(mode="after")
    def _one_transport(self) -> "McpServer":
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        if self.client_id and not self.issuer:
            raise ValueError(
                "client_id needs issuer, the service that it is registered with; `morrow mcp login` names it"
            )
        return self


def check_server_name(name: str) -> str:
    if name.lower() in _RESERVED_NAMES or not re.fullmatch(r"[A-Za-z0-9_-]{1,24}", name):
        raise ValueError("a server's name is up to 24 letters, digits, - or _, and not that of a built-in toolset")
    return name.lower()
