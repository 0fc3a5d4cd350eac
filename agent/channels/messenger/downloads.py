"""The files in the owner's messages. The service keeps them; a copy in the home saves fetching one twice."""

from contextlib import suppress
from pathlib import Path

from agent.channels.messenger.service import LARGEST_FILE, Messenger
from agent.core.channel import Attachment
from agent.core.errors import Outage, Rejected
from agent.core.files import write_bytes
from agent.core.run import stable_key
from agent.store.messengers import RemoteFile


class Downloads:
    def __init__(self, messenger: Messenger, folder: Path) -> None:
        self._messenger = messenger
        self._folder = folder

    def get(self, file: RemoteFile) -> Attachment:
        """Raises Rejected for one that can never be had."""
        if file.size > LARGEST_FILE:
            raise Rejected(f"it is larger than {LARGEST_FILE // 2**20} MiB")
        copy = self._folder / stable_key(file.reference)
        with suppress(OSError):
            return Attachment(file.name, file.content_type, copy.read_bytes())
        content = self._messenger.download(file)
        with suppress(OSError):  # it is downloaded again
            write_bytes(copy, content)
        return Attachment(file.name, file.content_type, content)

    def is_service_up(self) -> bool:
        try:
            return bool(self._messenger.whoami())
        except (Outage, Rejected):
            return False

    def clear(self) -> None:
        for copy in self._folder.glob("*"):
            copy.unlink(missing_ok=True)
