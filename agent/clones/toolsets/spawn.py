"""The `clones` toolset: children that work side by side, each in a clean context."""

import asyncio
from functools import partial

from pydantic import BaseModel

from agent.clones.clone import Brief, Clone
from agent.clones.conversation import Ending
from agent.clones.prompting import render
from agent.clones.tool import tool
from agent.core.errors import InputError, Outage
from agent.core.log import describe, log
from agent.core.run import RETENTION
from agent.core.settings import Tier
from agent.runs.interrupts import Interrupt
from agent.store.leases import LeaseLost
from agent.text.strings import shorten
from agent.wiring import Services

MAX_DEPTH = 3
MAX_WIDTH = 10
MAX_CHILDREN = 30
_LONGEST_SUMMARY = 8000


class Child(BaseModel, extra="forbid"):
    query: str
    tools: list[str] | None = None
    model: Tier | None = None


def system_prompt(services: Services, toolsets: frozenset[str], *, child: bool) -> str:
    if "skills" in toolsets and not child:
        for problem in services.skills.problems():
            log.warning("a skill is skipped", cause=services.redact(problem))
    return render("system", services, child=child, skills=services.skills.offered() if "skills" in toolsets else [])


@tool
async def spawn_clone(clone: Clone, clones: list[Child]) -> str:
    """Run clones in parallel; each sees only its query. tools: toolsets (web, vault, mail…), default yours."""
    if clone.brief.path.count(".") >= MAX_DEPTH:
        raise InputError(f"Clones nest to a depth of {MAX_DEPTH} at most. Do the work yourself.")
    if not 1 <= len(clones) <= MAX_WIDTH or not all(child.query.strip() for child in clones):
        raise InputError(f"Spawn between 1 and {MAX_WIDTH} clones at once, each with a query.")
    if unknown := {name.strip().lower() for child in clones for name in child.tools or ()} - clone.settings.toolsets:
        raise InputError(f"{min(unknown)} is no toolset. Yours are: {', '.join(sorted(clone.brief.toolsets))}.")
    briefs = [_brief(clone, child, path) for child, path in zip(clones, _paths(clone, len(clones)), strict=True)]
    # All run to their end, so that an outage in one wastes no reply that another has paid for.
    endings = await asyncio.gather(*(clone.tree.start(clone.tree, brief) for brief in briefs), return_exceptions=True)
    # What stops the worker comes before what only stops the run.
    stops = [each for each in endings if not isinstance(each, Ending | Exception)]
    stops += [each for each in endings if isinstance(each, Interrupt | Outage | LeaseLost)]
    if stops:
        raise stops[0]
    return "\n\n".join(f"Clone {number}: {_summary(ending)}" for number, ending in enumerate(endings, 1))


def _paths(clone: Clone, count: int) -> list[str]:
    """Saved before any child starts, so that a resumed call finds their checkpoints."""
    run, children = clone.attempt.run, clone.conversation.children
    if clone.call_id not in children:
        first = 1 + sum(map(len, children.values()))
        paths = [f"{clone.brief.path}.{number}" for number in range(first, first + count)]
        if not all(clone.services.flags.admit(f"children:{run.id}", path, MAX_CHILDREN, RETENTION) for path in paths):
            raise InputError(f"A run may have {MAX_CHILDREN} clones in total. Do the work yourself.")
        children[clone.call_id] = paths
        clone.save()
    return children[clone.call_id]


def _brief(parent: Clone, child: Child, path: str) -> Brief:
    mine = parent.brief.toolsets
    toolsets = mine if child.tools is None else mine & {name.strip().lower() for name in child.tools}
    return Brief(
        path=path,
        tier=child.model or parent.brief.tier,
        toolsets=toolsets,
        system=partial(system_prompt, parent.services, toolsets, child=True),
        opening=partial(render, "child", parent.services, query=child.query),
    )


def _summary(ending: Ending | BaseException) -> str:
    if isinstance(ending, Ending):
        return shorten(ending.text or "(no words)", _LONGEST_SUMMARY) if ending.done else f"FAILED. {ending.text}"
    return f"FAILED. {ending if isinstance(ending, InputError) else describe(ending)}"
