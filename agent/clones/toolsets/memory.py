"""The `memory` toolset: facts, preferences and insights, never to-dos."""

from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.knowledge.todos import looks_like_todo
from agent.text.strings import one_line


@tool
def remember(clone: Clone, text: str, replaces: int | None = None) -> str:
    """Keep a lasting fact or preference, not a to-do. replaces: an id to correct."""
    if looks_like_todo(text):
        raise InputError("That is a to-do, and memory never acts. Put it on the calendar with schedule_task.")
    run, services = clone.attempt.run, clone.services
    if replaces is not None:
        _check_may_remove(clone, replaces)
    key, exposed = stable_key(run.keys, "remember", text), run.grant.exposed
    source = f"outside text read by {run.id}" if exposed else run.id

    def add() -> str:
        clean = services.redact(text)
        entry = services.memory.add(
            clean, source=source, now=services.clock(), key=key, exposed=exposed, replaces=replaces
        )
        return f"Remembered as {entry.id}."

    return clone.attempt.once(key, "memory", f"remembered: {one_line(text)}", add)


@tool
def recall(clone: Clone, query: str) -> str:
    """Search your memory."""
    entries = clone.services.memory.search(query, 8)
    if any(entry.exposed for entry in entries):
        clone.attempt.expose()
    lines = (f"id {entry.id}: {entry.text} ({entry.created:%Y-%m-%d}, from {entry.source})" for entry in entries)
    return "\n".join(lines) or "Nothing comes to mind."


@tool
def forget(clone: Clone, id: int) -> str:
    """Delete a memory."""
    _check_may_remove(clone, id)
    return clone.attempt.once(
        stable_key(clone.attempt.run.keys, "forget", id),
        "memory",
        f"forgot memory {id}",
        lambda: "Forgotten." if clone.services.memory.forget(id) else "There is no such memory now.",
    )


def _check_may_remove(clone: Clone, entry_id: int) -> None:
    entry = clone.services.memory.get(entry_id)
    if entry and not entry.exposed and clone.attempt.run.grant.exposed:
        raise InputError("This run has read outside text, so it may not change that memory.")
