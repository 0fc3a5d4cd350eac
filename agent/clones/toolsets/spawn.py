"""The `clones` toolset: children that work side by side, each in a clean context."""

import asyncio

from pydantic import BaseModel

from agent.clones.clone import Clone, Role
from agent.clones.conversation import Ending
from agent.clones.gate import STOPS_THE_RUN
from agent.clones.tool import tool
from agent.core.errors import InputError
from agent.core.log import describe
from agent.core.run import RETENTION
from agent.core.settings import Tier
from agent.store.flags import Flags
from agent.text.strings import shorten

MAX_DEPTH = 3
MAX_WIDTH = 10
MAX_CHILDREN = 30
_LONGEST_SUMMARY = 8000


class Child(BaseModel, extra="forbid"):
    query: str
    tools: list[str] | None = None
    model: Tier | None = None

    @property
    def toolsets(self) -> set[str]:
        return {name.strip().lower() for name in self.tools or ()}

    def role(self, parent: Role, path: str) -> Role:
        toolsets = parent.toolsets if self.tools is None else parent.toolsets & self.toolsets
        return Role(path, self.model or parent.tier, toolsets)


class SpawnTools:
    def __init__(self, flags: Flags) -> None:
        self._flags = flags

    @tool(reads="own")  # a child that reads outside text exposes the whole run itself
    async def spawn_clone(self, clone: Clone, clones: list[Child]) -> str:
        """Run clones in parallel; each sees only its query. tools: toolsets (web, vault, mail…), default yours."""
        if clone.role.path.count(".") >= MAX_DEPTH:
            raise InputError(f"Clones nest to a depth of {MAX_DEPTH} at most. Do the work yourself.")
        if not 1 <= len(clones) <= MAX_WIDTH or not all(child.query.strip() for child in clones):
            raise InputError(f"Spawn between 1 and {MAX_WIDTH} clones at once, each with a query.")
        if unknown := {name for child in clones for name in child.toolsets} - clone.attempt.settings.toolsets:
            raise InputError(f"{min(unknown)} is no toolset. Yours are: {', '.join(sorted(clone.role.toolsets))}.")
        children = zip(clones, self._paths(clone, len(clones)), strict=True)
        # All run to their end, so that an outage in one wastes no reply that another has paid for.
        endings = await asyncio.gather(
            *(clone.run_child(child.role(clone.role, path), child.query) for child, path in children),
            return_exceptions=True,
        )
        # What stops the worker comes before what only stops the run.
        stops = [each for each in endings if not isinstance(each, Ending | Exception)]
        stops += [each for each in endings if isinstance(each, STOPS_THE_RUN)]
        if stops:
            raise stops[0]
        return "\n\n".join(f"Clone {number}: {_summary(ending)}" for number, ending in enumerate(endings, 1))

    def _paths(self, clone: Clone, count: int) -> list[str]:
        """Saved before any child starts, so that a resumed call finds their checkpoints."""
        children = clone.conversation.children
        if clone.call_id not in children:
            first = 1 + sum(map(len, children.values()))
            paths = [f"{clone.role.path}.{number}" for number in range(first, first + count)]
            if not all(self._flags.admit(f"children:{clone.run.id}", path, MAX_CHILDREN, RETENTION) for path in paths):
                raise InputError(f"A run may have {MAX_CHILDREN} clones in total. Do the work yourself.")
            children[clone.call_id] = paths
            clone.save()
        return children[clone.call_id]


def _summary(ending: Ending | BaseException) -> str:
    if isinstance(ending, Ending):
        return shorten(ending.text or "(no words)", _LONGEST_SUMMARY) if ending.done else f"FAILED. {ending.text}"
    return f"FAILED. {ending if isinstance(ending, InputError) else describe(ending)}"
