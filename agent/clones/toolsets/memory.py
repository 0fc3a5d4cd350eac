"""The `memory` toolset: facts, preferences and insights, never to-dos."""

from agent.clones.clone import Clone
from agent.clones.tool import Result, tool
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.log import log_and_continue
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.knowledge.memory import Entry, Memory
from agent.knowledge.todos import looks_like_todo
from agent.knowledge.words import topic_words
from agent.messaging.owner_words import OwnerWords
from agent.policy.permissions import may_remove_memory
from agent.text.catalog import reason
from agent.text.strings import one_line

_IN_AN_OPENING = 5
_IN_A_RECALL = 8
_ALIKE = 3


def trusted_memories(memory: Memory, query: str, limit: int = _IN_AN_OPENING) -> list[str]:
    """For a prompt: only those that cannot expose the run."""
    found = []
    with log_and_continue("recalling"):  # the run goes on without them, and health names a damaged memory
        found = memory.relevant(query[:5000], limit, exposed=False)
    return [f"{entry.text} ({entry.created:%Y-%m-%d}, id {entry.id})" for entry in found]


class MemoryTools:
    def __init__(self, memory: Memory, owner_words: OwnerWords, redact: Redactor, clock: Clock) -> None:
        self._owner_words = owner_words
        self._memory = memory
        self._redact = redact
        self._clock = clock

    @tool(reads="own")
    def remember(self, clone: Clone, text: str, replaces: int | None = None) -> str:
        """Keep a lasting fact, not a to-do. replaces: an id that it contradicts."""
        if looks_like_todo(text):
            raise InputError("That is a to-do, and memory never acts. Put it on the calendar with schedule_task.")
        if replaces is not None:
            self._check_may_remove(clone, replaces)
        key, exposed = stable_key(clone.run.keys, "remember", text), clone.run.grant.exposed
        if exposed and (sentence := self._owner_words.sentence(clone.run, text)):
            text, exposed = sentence, False
        source = f"outside text read by {clone.run.id}" if exposed else clone.run.id

        def add() -> str:
            entry = self._memory.add(
                self._redact(text), source=source, now=self._clock(), key=key, exposed=exposed, replaces=replaces
            )
            return "\n".join([f"Remembered as {entry.id}.", *self._supersede(clone, entry)])

        return clone.attempt.once(key, "memory", reason("effects.remembered", text=one_line(text)), add)

    @tool(reads="mixed", read_only=True)
    def recall(self, clone: Clone, query: str) -> Result:
        """Search your memory."""
        entries = (
            self._memory.relevant(query, _IN_A_RECALL, exposed=True)
            if topic_words(query)
            else self._memory.search(query, _IN_A_RECALL)
        )
        lines = (f"id {entry.id}: {entry.text} ({entry.created:%Y-%m-%d}, from {entry.source})" for entry in entries)
        text = "\n".join(lines) or "No memory matches. Try other words."
        return Result(text, outside_text=any(entry.exposed for entry in entries))

    @tool(reads="own")
    def forget(self, clone: Clone, id: int) -> str:
        """Delete a memory."""
        self._check_may_remove(clone, id)
        return clone.attempt.once(
            stable_key(clone.run.keys, "forget", id),
            "memory",
            reason("effects.forgot", id=id),
            lambda: "Forgotten." if self._memory.forget(id) else "There is no such memory now.",
        )

    def _supersede(self, clone: Clone, new: Entry) -> list[str]:
        """Forget what the new fact plainly contradicts, and name what is only alike. Neither shows an exposed entry."""
        lines = []
        for old in self._memory.contradicted_by(new.text):
            if (old.exposed or not new.exposed) and self._memory.forget(old.id):
                lines += [] if old.exposed else [f"It replaces: {old.text}"]
        alike = [each for each in self._memory.relevant(new.text, _ALIKE + 1, exposed=False) if each.id != new.id]
        if alike and not clone.run.grant.exposed:
            lines += ["If it contradicts one of these, forget that one:", *(f"id {e.id}: {e.text}" for e in alike)]
        return lines

    def _check_may_remove(self, clone: Clone, entry_id: int) -> None:
        entry = self._memory.get(entry_id)
        if entry and not may_remove_memory(clone.run.grant, memory_exposed=entry.exposed):
            raise InputError("This run has read outside text, so it may not change that memory.")
