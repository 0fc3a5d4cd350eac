"""The `vault` toolset. The `files` toolset is its `read_file` alone."""

from agent.clones.clone import Clone
from agent.clones.condense import Condenser, exact_lines
from agent.clones.tool import Result, tool
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.knowledge.vault import Vault
from agent.messaging.approvals import NoteChange
from agent.policy.permissions import note_needs_approval
from agent.runs.sending import Sender
from agent.text.catalog import reason


class VaultTools:
    def __init__(self, vault: Vault, condenser: Condenser, sender: Sender, redact: Redactor) -> None:
        self._vault = vault
        self._condenser = condenser
        self._sender = sender
        self._redact = redact

    @tool(reads="mixed", read_only=True)
    def search_notes(self, clone: Clone, query: str) -> Result:
        """Search the owner's vault of notes."""
        hits = self._vault.search(query)
        text = "\n".join(f"{hit.path}:{hit.line}: {hit.excerpt}" for hit in hits) or "No note matches."
        return Result(text, outside_text=any(hit.exposed for hit in hits))

    @tool(reads="mixed", read_only=True)
    async def read_file(self, clone: Clone, path: str, question: str = "", lines: str = "") -> Result:
        """Read a vault file. A long one is condensed for your question; lines like 10-40 are exact."""
        note = self._vault.read(path)
        if lines:
            reading = exact_lines(note.text, lines)
        else:
            reading = await self._condenser.condense(clone.ask, note.text, question)
        if reading.condensed:
            text = f"[Condensed from {reading.size_before} to {len(reading.text)} characters.]\n{reading.text}"
            return Result(text, outside_text=note.exposed, summary_of=note.text)
        if reading.text.splitlines() == note.text.splitlines():  # replacing it would lose any line that was not read
            clone.conversation.versions[note.path] = note.version
        return Result(reading.text, outside_text=note.exposed)

    @tool(reads="own")
    def write_note(self, clone: Clone, path: str, text: str, append: bool = False) -> str:
        """Write a Markdown note in the vault. Read one before replacing it."""
        run, versions, path = clone.run, clone.conversation.versions, self._vault.resolve(path)
        key = stable_key(run.keys, "note", path, text, append or versions.get(path))
        change = NoteChange(key=key, path=path, text=self._redact(text), append=append, version=versions.get(path))

        def write() -> str:
            if note_needs_approval(run.grant, steers_planner=self._vault.steers_planner(path)):
                self._sender.count(run, key, ("approval",), text)
                self._sender.hold(clone.attempt, change)
                return "Held: this run has read outside text, so the owner has been asked to approve the change."
            if append:
                self._vault.append(path, change.text, key=key, exposed=run.grant.exposed)
                versions.pop(path, None)
            else:
                saved = self._vault.write(path, change.text, version=change.version, exposed=run.grant.exposed)
                versions[path] = saved.version
            return f"Saved {path}."

        return clone.attempt.once(key, "note", reason("effects.note", path=path), write)
