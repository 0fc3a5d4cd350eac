"""Giving up, paging, and skills."""

from agent.clones.calls import page_of
from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.errors import InputError


@tool
def give_up(clone: Clone, reason: str) -> str:
    """End as failed, when the job cannot be done."""
    clone.fail(reason.strip() or "The clone gave up.")
    return "Given up."


@tool
def read_more(clone: Clone, result: str, page: int) -> str:
    """Another page of a cut result."""
    text = clone.services.progress.checkpoint(clone.attempt.run.id, f"result:{result}")
    if text is None:
        raise InputError("No result was cut under that name.")
    return page_of(text, result, page)


@tool
def read_skill(clone: Clone, name: str, file: str = "SKILL.md") -> str:
    """Load a skill that fits the job, or one of its files."""
    return clone.services.skills.read(name, file)
