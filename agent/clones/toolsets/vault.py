"""The `vault` and `files` toolsets."""

from agent.clones.clone import Clone
from agent.clones.condense import condense, exact_lines
from agent.clones.links import note_made_up
from agent.clones.model import BadRequest
from agent.clones.tool import tool
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.messaging.approvals import NoteChange
from agent.runs.sending import LONGEST_BODY, count_mail


@tool
def search_notes(clone: Clone, query: str) -> str:
    """Search the owner's vault of notes."""
    hits = clone.services.vault.search(query)
    if any(hit.exposed for hit in hits):
        clone.attempt.expose()
    return "\n".join(f"{hit.path}:{hit.line}: {hit.excerpt}" for hit in hits) or "No note matches."


@tool
async def read_file(clone: Clone, path: str, question: str = "", lines: str = "") -> str:
    """Read a vault file. A long one is condensed for your question; lines like 10-40 are exact."""
    note = clone.services.vault.read(path)
    if note.exposed:
        clone.attempt.expose()
    try:
        reading = (
            exact_lines(note.text, lines) if lines else await condense(clone.services, clone.ask, note.text, question)
        )
    except BadRequest as error:
        raise InputError(str(error)) from None
    if reading.condensed:
        note_made_up(clone, reading.text, source=note.text)
        return f"[Condensed from {reading.size_before} to {len(reading.text)} characters.]\n{reading.text}"
    if reading.text.splitlines() == note.text.splitlines():  # replacing it would lose any line that was not read
        clone.conversation.versions[note.path] = note.version
    return reading.text


@tool
def write_note(clone: Clone, path: str, text: str, append: bool = False) -> str:
    """Write a Markdown note in the vault. Read one before replacing it."""
    attempt, vault, versions = clone.attempt, clone.services.vault, clone.conversation.versions
    path, exposed = vault.resolve(path), attempt.run.grant.exposed
    key = stable_key(attempt.run.keys, "note", path, text, append or versions.get(path))
    change = NoteChange(key=key, path=path, text=clone.services.redact(text), append=append, version=versions.get(path))

    def write() -> str:
        if exposed and vault.steers_planner(path):
            count_mail(attempt, key, ("approval",), text[: LONGEST_BODY + 1])
            clone.services.approvals.hold(change, attempt.run)
            clone.services.enqueue("post", "")
            return "Held: this run has read outside text, so the owner has been asked to approve the change."
        if append:
            vault.append(path, change.text, key=key, exposed=exposed)
            versions.pop(path, None)
        else:
            versions[path] = vault.write(path, change.text, version=change.version, exposed=exposed).version
        return f"Saved {path}."

    return attempt.once(key, "note", f"wrote the note {path}", write)
