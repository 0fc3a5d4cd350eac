"""What a run may use and do. A grant can be narrowed and never widened."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

Origin = Literal["owner", "planner", "hook", "outsider"]


class Grant(BaseModel, frozen=True):
    origin: Origin  # who began this line of work
    tools: frozenset[str] | None = None  # None is any toolset
    commands: bool = False  # whether `run:` is allowed
    exposed: bool = False  # it has read text that an outsider may have written
    read_inbox: bool = False  # some of that text was the owner's own mail
    generation: int = 0  # how many timers stand between the origin and this run

    def toolsets(self, default: Iterable[str]) -> frozenset[str]:
        """Those that it names, or else `default`."""
        return frozenset(default) if self.tools is None else self.tools

    def narrowed(self, tools: Iterable[str]) -> "Grant":
        wanted = frozenset(tools)
        return self.model_copy(update={"tools": wanted if self.tools is None else wanted & self.tools})

    def without_commands(self) -> "Grant":
        return self.model_copy(update={"commands": False})

    def after_outside_text(self) -> "Grant":
        return self.model_copy(update={"exposed": True, "commands": False})

    def after_inbox(self) -> "Grant":
        return self.after_outside_text().model_copy(update={"read_inbox": True})

    def as_exposed_as(self, other: "Grant") -> "Grant":
        return self.after_inbox() if other.read_inbox else self.after_outside_text() if other.exposed else self

    def handed_down(self) -> "Grant":
        return self.model_copy(update={"generation": self.generation + 1})


OWNER = Grant(origin="owner", commands=True)
PLANNER = Grant(origin="planner")
LEAST = Grant(origin="planner", tools=frozenset(), exposed=True)
OUTSIDER = Grant(origin="outsider", tools=frozenset(), exposed=True)
