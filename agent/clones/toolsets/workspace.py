"""The `workspace` toolset, and `read_file`, which also reads the vault."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from agent.clones.clone import Clone
from agent.clones.condense import Condenser, exact_lines
from agent.clones.documents import open_document, with_notes_and_pictures
from agent.clones.tool import Result, tool
from agent.core.channel import Attachment
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.knowledge.names import is_text
from agent.knowledge.vault import Vault
from agent.knowledge.vault_files import VaultFiles
from agent.text.catalog import reason
from agent.workspace.folders import FileInfo, Workspaces

VAULT = "vault:"
_FILES_LISTED = 200


def file_lines(files: Sequence[FileInfo]) -> str:
    lines = [f"{file.path} ({file.size:,} bytes)" for file in files[:_FILES_LISTED]]
    more = [f"and {len(files) - _FILES_LISTED} more"] if len(files) > _FILES_LISTED else []
    return "\n".join(lines + more) or "No files."


class FileReader:
    def __init__(self, workspaces: Workspaces, vault: Vault, vault_files: VaultFiles, condenser: Condenser) -> None:
        self._workspaces = workspaces
        self._vault = vault
        self._vault_files = vault_files
        self._condenser = condenser

    @tool(reads="mixed", read_only=True)
    async def read_file(self, clone: Clone, path: str, question: str = "", lines: str = "", part: str = "") -> Result:
        """Read a note, document or picture in the workspace or vault. A long one is condensed for question; lines
        (10-40) are exact."""
        workspace, name = self._workspaces.of(clone.run), path.removeprefix(VAULT)
        if not path.startswith(VAULT) and workspace.has(path):
            content = workspace.read(path)
            exposed, written_by_run = workspace.is_exposed, not workspace.was_received(content)
        elif name == path and workspace.files() and not self._vault_files.has(name):
            raise InputError(f"There is no file {path[:200]} in the workspace or the vault. Use list_files.")
        elif is_text(self._vault.resolve(name)):
            return await self._read_note(clone, name, question, lines)
        else:
            content, written_by_run = self._vault_files.read(name)
            exposed = True  # the owner keeps other people's documents there
        try:
            document = await open_document(clone, Attachment(name, "", content), part)
            result = with_notes_and_pictures(await self._excerpt(clone, document.text, question, lines), document)
        except InputError as error:  # a parser's words may quote the file
            result = Result(str(error), is_error=True)
        return replace(result, outside_text=exposed, written_by_run=written_by_run)

    async def _read_note(self, clone: Clone, path: str, question: str, lines: str) -> Result:
        note = self._vault.read(path)
        result = await self._excerpt(clone, note.text, question, lines)
        if result.text.splitlines() == note.text.splitlines():  # replacing it would lose any line that was not read
            clone.conversation.versions[note.path] = note.version
        return replace(result, outside_text=note.exposed, written_by_run=note.exposed)

    async def _excerpt(self, clone: Clone, text: str, question: str, lines: str) -> Result:
        reading = exact_lines(text, lines) if lines else await self._condenser.condense(clone.ask, text, question)
        if not reading.condensed:
            return Result(reading.text)
        heading = f"[Condensed from {reading.size_before} to {len(reading.text)} characters.]"
        return Result(f"{heading}\n{reading.text}", summary_of=text)


class WorkspaceTools:
    def __init__(self, workspaces: Workspaces, vault_files: VaultFiles, redact: Redactor) -> None:
        self._workspaces = workspaces
        self._vault_files = vault_files
        self._redact = redact

    @tool(reads="mixed", read_only=True)
    def list_files(self, clone: Clone) -> Result:
        """List your workspace: this thread's attachments and the files made for it."""
        workspace = self._workspaces.of(clone.run)
        files = workspace.files()
        return Result(file_lines(files), outside_text=bool(files) and workspace.is_exposed, written_by_run=True)

    @tool(reads="own")
    def write_file(self, clone: Clone, path: str, text: str) -> str:
        """Write a text file in your workspace."""
        content = self._redact(text).encode(errors="replace")
        self._workspaces.of(clone.run).write(path, content, exposed=clone.run.grant.exposed)
        return f"Saved {path}."

    @tool(reads="own")
    def delete_file(self, clone: Clone, path: str) -> str:
        """Delete a file in your workspace."""
        self._workspaces.of(clone.run).delete(path)
        return f"Deleted {path}."

    @tool(reads="own")  # the copy carries its exposure, and the model reads none of it
    def copy_file(self, clone: Clone, source: str, target: str) -> str:
        """Copy between your workspace and the vault. Write the vault's path as vault:notes/a.csv."""
        if source.startswith(VAULT) == target.startswith(VAULT):
            raise InputError(f"Exactly one of the two paths must start with {VAULT}")
        if "vault" not in clone.role.toolsets:
            raise InputError("This clone was not granted the vault.")
        run, workspace = clone.run, self._workspaces.of(clone.run)
        if source.startswith(VAULT):
            content, exposed = self._vault_files.read(source.removeprefix(VAULT))
            workspace.write(target, content, exposed=exposed or run.grant.exposed)
            return f"Copied to {target}."
        content, exposed = workspace.read(source), workspace.is_exposed or run.grant.exposed

        def save() -> str:
            return f"Copied to {VAULT}{self._vault_files.add(target.removeprefix(VAULT), content, exposed=exposed)}."

        key = stable_key(run.keys, "copy", target, hashlib.sha256(content).hexdigest())
        return clone.attempt.once(key, "note", reason("effects.saved", path=target.removeprefix(VAULT)), save)
