"""Turn paths in a workspace into a message's attachments. Their bytes are fixed from that moment."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import unquote

from agent.clones.clone import Clone
from agent.core.attachments import as_attachment, check_limits
from agent.core.channel import Attachment, StoredFile
from agent.core.errors import InputError
from agent.core.secrets import Redactor
from agent.documents.formulas import TABLES, WORKBOOKS, defuse
from agent.store.files import FileStore
from agent.workspace.folders import Workspace, Workspaces

# Some models write sandbox:/mnt/data/ before a file that their code made.
_LINK = re.compile(r"!?\[([^\[\]\n]{0,300})\]\(<?(?:sandbox:(?:/mnt/data)?/?|attachment:/{0,2})?([^<>()\n]{1,300})>?\)")


class Attacher:
    def __init__(self, workspaces: Workspaces, files: FileStore, redact: Redactor) -> None:
        self._workspaces = workspaces
        self._files = files
        self._redact = redact

    def attach(self, clone: Clone, paths: Sequence[str]) -> tuple[StoredFile, ...]:
        """All of them, or InputError."""
        attachments: list[Attachment] = []
        workspace = self._workspaces.of(clone.run)
        for path in dict.fromkeys(paths):
            attachment = as_attachment(path, workspace.read(path))
            if not attachment.content:
                raise InputError(f"Not sent: {path} is empty.")
            if (workspace.is_exposed or clone.run.grant.exposed) and not workspace.was_received(attachment.content):
                try:
                    attachment = defuse(attachment, _received_tables(workspace))
                except InputError as error:
                    raise InputError(f"Not sent: {path} could not be checked. {error}") from None
            if attachment not in attachments:
                attachments.append(attachment)
                check_limits(attachments)
            with suppress(UnicodeDecodeError):
                if self._redact(text := attachment.content.decode()) != text:
                    raise InputError(f"Not sent: {path} holds one of Morrow's secrets.")
        return tuple(map(self._files.put, attachments))

    def linked(self, clone: Clone, body: str) -> tuple[str, list[str]]:
        """A link to a file in the workspace leads nowhere for its reader. Returns the body without, and the files."""
        if not _LINK.search(body):
            return body, []
        present, paths = {file.path for file in self._workspaces.of(clone.run).files()}, []

        def unlink(link: re.Match[str]) -> str:
            path = unquote(link[2]).removeprefix("./")
            if path not in present:
                return link[0]
            paths.append(path)
            return link[1] or path

        return _LINK.sub(unlink, body), paths


def _received_tables(workspace: Workspace) -> Iterator[Attachment]:
    for file in workspace.files():
        if file.path.lower().endswith((*WORKBOOKS, *TABLES, ".txt")) and workspace.was_received(
            content := workspace.read(file.path)
        ):
            yield Attachment(file.path, "", content)
