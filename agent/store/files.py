"""The home's `attachments/`: the files of messages, which must not change while one is held, queued or shown.

Format 1 is one file for each content, named by its SHA-256. The name and type are kept with the message.
"""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from agent.core.channel import Attachment, StoredFile
from agent.core.errors import InputError, Outage
from agent.core.files import write_bytes
from agent.text.catalog import reason

FOLDER = "attachments"


def reference_to(attachment: Attachment) -> StoredFile:
    digest = hashlib.sha256(attachment.content).hexdigest()
    return StoredFile(
        name=attachment.name, content_type=attachment.content_type, size=len(attachment.content), sha256=digest
    )


class FileStore:
    def __init__(self, home: Path) -> None:
        self._folder = home / FOLDER

    def put(self, attachment: Attachment) -> StoredFile:
        """On disk when this returns. Putting it again restarts its retention."""
        file = reference_to(attachment)
        try:
            write_bytes(self.path(file.sha256), attachment.content)
        except OSError as error:
            raise Outage("messages", f"{self._folder} cannot be written: {error.strerror}") from None
        return file

    def read(self, file: StoredFile) -> bytes:
        """Exactly the bytes that were put, or InputError."""
        try:
            content = self.path(file.sha256).read_bytes()
        except FileNotFoundError:
            raise InputError(reason("attachments.gone", name=file.name)) from None
        except OSError as error:  # no fault of the message, which must wait rather than be given up
            raise Outage("messages", f"{self._folder} cannot be read: {error.strerror}") from None
        if hashlib.sha256(content).hexdigest() != file.sha256:
            raise InputError(reason("attachments.changed", name=file.name))
        return content

    def load(self, file: StoredFile) -> Attachment:
        return Attachment(file.name, file.content_type, self.read(file))

    def path(self, sha256: str) -> Path:
        return self._folder / sha256

    def prune(self, before: datetime, keep: Collection[StoredFile]) -> None:
        kept = {file.sha256 for file in keep}
        for path in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                if path.name not in kept and path.stat().st_mtime < before.timestamp():
                    path.unlink()
