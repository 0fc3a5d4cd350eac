"""What a grant may change or look at."""

from agent.core.appointments import AppointmentChange
from agent.core.grant import Grant


def may_change_task(mine: Grant, theirs: Grant | None, default_tools: frozenset[str]) -> bool:
    """A run changes only a task that could do no more than the run can. `theirs` is None for the owner's own event."""
    my_tools = mine.toolsets(default_tools)
    if mine.origin == "owner" and not mine.exposed and my_tools >= default_tools:
        return True
    if theirs is None:
        return False
    their_tools = theirs.toolsets(default_tools)
    is_narrower = their_tools <= my_tools and mine.commands >= theirs.commands and theirs.exposed >= mine.exposed
    is_narrower = is_narrower and theirs.read_inbox >= mine.read_inbox
    return is_narrower and (mine.origin == "owner" or theirs.origin == "planner")


def may_remove_memory(grant: Grant, *, memory_exposed: bool) -> bool:
    return memory_exposed or not grant.exposed


def note_needs_approval(grant: Grant, *, steers_planner: bool) -> bool:
    """The planner is never exposed, so outside text reaches the notes that it reads only through the owner."""
    return grant.exposed and steers_planner


def appointment_needs_approval(change: AppointmentChange) -> bool:
    """`mail.trusted` does not count here: an invitation goes out in the owner's name."""
    return change.exposed or bool(change.people)


def may_locate_owner(grant: Grant) -> bool:
    return grant.origin in ("owner", "planner", "hook") and "phone" in (grant.tools or ())
