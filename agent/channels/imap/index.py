"""What IMAP does not keep for Morrow: where a mail was last seen, and which thread a Message-ID belongs to.

Both only save work or improve on a fallback, so losing them loses no mail.
"""

import hashlib
from collections.abc import Sequence

from agent.store.flags import Flags

_ANCESTORS_TRIED = 10


class MailIndex:
    def __init__(self, flags: Flags) -> None:
        self._flags = flags

    def last_seen(self, message_id: str) -> tuple[str, int] | None:
        """A folder and a UID, which may be another mail's by now."""
        uid, _, folder = self._flags.value(f"imap:place:{message_id}").partition(" ")
        return (folder, int(uid)) if uid else None

    def seen_at(self, message_id: str, folder: str, uid: int) -> None:
        self._flags.set(f"imap:place:{message_id}", f"{uid} {folder}")

    def thread_of(self, message_id_header: str, references: Sequence[str]) -> str:
        """The thread of the nearest known ancestor, since some mail apps name only the mail that they answer."""
        nearest_first = (message_id_header, *references[::-1][:_ANCESTORS_TRIED])
        known = (self._flags.value(f"imap:thread:{_digest(each)}") for each in nearest_first)
        thread_id = next(filter(None, known), _digest(references[0] if references else message_id_header))
        self.add_to_thread(message_id_header, thread_id)
        return thread_id

    def add_to_thread(self, message_id_header: str, thread_id: str) -> None:
        self._flags.set(f"imap:thread:{_digest(message_id_header)}", thread_id)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
