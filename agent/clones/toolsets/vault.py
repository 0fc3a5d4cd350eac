"""The `vault` toolset. It also has `read_file`, from `agent.clones.toolsets.workspace`."""

from agent.clones.clone import Clone
from agent.clones.tool import Result, tool
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.knowledge.vault import Vault
from agent.messaging.held import NoteChange
from agent.policy.permissions import note_needs_approval
from agent.runs.sending import Sender
from agent.text.catalog import reason


class VaultTools:
    def __init__(self, vault: Vault, sender: Sender, redact: Redactor) -> None:
        self._vault = vault
        self._sender = sender
        self._redact = redact

    @tool(reads="mixed", read_only=True)
    def search_notes(self, clone: Clone, query: str) -> Result:
        """Search the owner's vault of notes."""
        hits = self._vault.search(query)
        text = "\n".join(f"{hit.path}:{hit.line}: {hit.excerpt}" for hit in hits) or "No note matches."
        exposed = any(hit.exposed for hit in hits)
        return Result(text, outside_text=exposed, written_by_run=exposed)

    @tool(reads="mixed", read_only=True)
    def list_notes(self, clone: Clone, folder: str = "") -> Result:
        """List a folder of the vault."""
        paths, exposed = self._vault.list_folder(folder)
        return Result("\n".join(paths) or "The folder is empty.", outside_text=exposed, written_by_run=exposed)

    @tool(reads="own")
    def write_note(self, clone: Clone, path: str, text: str, append: bool = False) -> str:
        """Write a Markdown note in the vault. Read one before replacing it."""
        path = self._vault.resolve(path)
        version = clone.conversation.versions.get(path)
        key = stable_key(clone.run.keys, "note", path, text, append or version)
        change = NoteChange(key=key, path=path, text=self._redact(text), append=append, version=version)
        return clone.attempt.once(key, "note", reason("effects.note", path=path), lambda: self._apply(clone, change))

    @tool(reads="own")
    def edit_note(self, clone: Clone, path: str, old: str, new: str) -> str:
        """Replace one exact piece of a note."""
        path, new = self._vault.resolve(path), self._redact(new)
        key = stable_key(clone.run.keys, "edit", path, old, new)
        # Saved first: if a crash follows the write, the note no longer holds `old`, or holds it inside `new`.
        checkpoint = f"edit:{key}"

        def edit() -> str:
            if saved := clone.attempt.checkpoint(checkpoint):
                change = NoteChange.model_validate_json(saved)
            else:
                note = self._vault.read(path)
                if (found := note.text.count(old)) != 1:
                    raise InputError(f"old is in {path} {found} times. Give a piece that is there exactly once.")
                text = note.text.replace(old, new)
                change = NoteChange(key=key, path=path, text=text, append=False, version=note.version)
                clone.attempt.save_checkpoint(checkpoint, change.model_dump_json())
            try:
                return self._apply(clone, change, read_whole=False)
            except InputError:
                clone.attempt.save_checkpoint(checkpoint, "")  # so that another try starts from the note as it is
                raise

        return clone.attempt.once(key, "note", reason("effects.note", path=path), edit)

    def _apply(self, clone: Clone, change: NoteChange, *, read_whole: bool = True) -> str:
        run, versions, path = clone.run, clone.conversation.versions, change.path
        if note_needs_approval(run.grant, steers_planner=self._vault.steers_planner(path)):
            self._sender.count(run, change.key, ("approval",), change.text)
            self._sender.hold(clone.attempt, change)
            return "Held: this run has read outside text, so the owner has been asked to approve the change."
        if change.append:
            self._vault.append(path, change.text, key=change.key, exposed=run.grant.exposed)
            versions.pop(path, None)
        else:
            saved = self._vault.write(path, change.text, version=change.version, exposed=run.grant.exposed)
            if read_whole or versions.get(path) == change.version:
                versions[path] = saved.version
        return f"Saved {path}."
