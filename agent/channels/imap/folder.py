"""One open IMAP folder: listing, reading and marking its mail. Nothing here expunges, or marks mail by reading it."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from imapclient import IMAPClient

from agent.channels.mail.parse import MAX_BYTES, MAX_HEAD, parse_headers
from agent.core.mailbox import Mark

_UIDS_A_COMMAND = 200
_KEYWORDS: dict[Mark, str] = {"read": "\\Seen", "acting": "morrow-acting", "handled": "morrow-handled"}
# For servers that keep no keywords of a client's own.
_SYSTEM_FLAGS: dict[Mark, str] = {"read": "\\Seen", "acting": "\\Flagged", "handled": "\\Answered"}


@dataclass(frozen=True, slots=True)
class Summary:
    # The size and a hash of the headers. Unlike a UID, it survives a move and a change of UIDVALIDITY.
    id: str
    uid: int
    received: datetime
    sender: str
    message_id_header: str


def size_in(message_id: str) -> int | None:
    size, dash, _ = message_id.partition("-")
    return int(size) if dash and size.isascii() and size.isdecimal() and len(size) < 12 else None


class OpenFolder:
    """Usable until the client selects another folder."""

    def __init__(self, client: IMAPClient, name: str) -> None:
        self._client = client
        self.name = name
        status = client.select_folder(name)
        self.uid_validity: int = status.get(b"UIDVALIDITY", 0)
        permanent = status.get(b"PERMANENTFLAGS", (b"\\*",))
        has_keywords = b"\\*" in permanent or _KEYWORDS["handled"].encode() in permanent
        self._flags = _KEYWORDS if has_keywords else _SYSTEM_FLAGS

    @property
    def not_handled(self) -> list[str]:
        """As search criteria."""
        return ["UNKEYWORD", _KEYWORDS["handled"]] if self._flags is _KEYWORDS else ["UNANSWERED"]

    def search(self, criteria: Sequence[object]) -> list[int]:
        """UIDs, newest first. Mail that another client has marked as deleted is left out."""
        charset = None if all(str(each).isascii() for each in criteria) else "UTF-8"
        return sorted(self._client.search(["UNDELETED", *criteria], charset), reverse=True)

    def summaries(self, uids: Sequence[int]) -> Iterator[Summary]:
        for uid, data in self._fetch(uids, "INTERNALDATE", "RFC822.SIZE", f"BODY.PEEK[HEADER]<0.{MAX_HEAD}>"):
            head = body_section(data)
            message_id = f"{data.get(b'RFC822.SIZE', 0)}-{hashlib.sha256(head).hexdigest()[:20]}"
            received = data.get(b"INTERNALDATE") or datetime.now(UTC)  # None when the server's date is malformed
            mail = parse_headers(head)
            yield Summary(message_id, uid, received.astimezone(UTC), mail.sender, mail.message_id)

    def sizes(self, uids: Sequence[int]) -> dict[int, int]:
        return {uid: data.get(b"RFC822.SIZE", 0) for uid, data in self._fetch(uids, "RFC822.SIZE")}

    def content(self, uid: int, limit: int = MAX_BYTES + 1) -> bytes | None:
        """By default one byte more than can be parsed, so that a larger mail is refused as too large."""
        return next((body_section(data) for _, data in self._fetch([uid], f"BODY.PEEK[]<0.{limit}>")), None)

    def marks(self, uids: Sequence[int]) -> dict[int, frozenset[Mark]]:
        found = {}
        for uid, data in self._fetch(uids, "FLAGS"):
            flags = {flag.lower() for flag in data.get(b"FLAGS", ()) if isinstance(flag, bytes)}
            found[uid] = frozenset(mark for mark, flag in self._flags.items() if flag.lower().encode() in flags)
        return found

    def mark(self, uids: Sequence[int], marks: Sequence[Mark]) -> None:
        for batch in _batches(uids):
            self._client.add_flags(batch, [self._flags[mark] for mark in marks], silent=True)
            if "handled" in marks:
                self._client.remove_flags(batch, [self._flags["acting"]], silent=True)

    def _fetch(self, uids: Sequence[int], *items: str) -> Iterator[tuple[int, dict[bytes, Any]]]:
        for batch in _batches(uids):
            yield from self._client.fetch(batch, items).items()


def _batches(uids: Sequence[int]) -> Iterator[Sequence[int]]:
    return (uids[first : first + _UIDS_A_COMMAND] for first in range(0, len(uids), _UIDS_A_COMMAND))


def body_section(data: dict[bytes, Any]) -> bytes:
    """The part of a mail that a FETCH of BODY.PEEK[…] returned."""
    return next((value or b"" for name, value in data.items() if name.startswith(b"BODY[")), b"")
