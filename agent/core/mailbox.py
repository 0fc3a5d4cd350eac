"""What Morrow needs from a mailbox. Any call may raise Outage or Rejected."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Protocol

from agent.core.channel import Fate, Sent

KEY_HEADER = "X-Morrow-Key"

# "acting" and "handled" are kept on the server, so that a wiped Redis repeats nothing.
# "promotion" is the provider's own opinion, and cannot be set.
Mark = Literal["read", "acting", "handled", "promotion"]
Folder = Literal["inbox", "spam", "other"]


@dataclass(frozen=True)
class RawMail:
    id: str
    thread_id: str
    received: datetime
    content: bytes = field(repr=False)
    marks: frozenset[Mark] = frozenset()
    folder: Folder = "inbox"


class Mailbox(Protocol):
    """Every list is of message ids, newest first. Reading never marks a mail as read."""

    def address(self) -> str: ...

    def unhandled(self, since: datetime, limit: int, sender: str = "") -> list[str]:
        """Mail in the inbox that arrived at or after `since` and is not marked as handled."""

    def misfiled(self, since: datetime, senders: Sequence[str], limit: int) -> list[str]:
        """Like `unhandled`, for these senders' mail in Spam or an archive. Deleted and sent mail is left out."""

    def unread(self, limit: int) -> list[str]: ...

    def search(self, query: str, limit: int) -> list[str]:
        """Words, "phrases", from:, to:, subject:, after:2027/01/31, before: and is:unread, all of which must match."""

    def fetch(self, message_id: str) -> RawMail | None: ...

    def mark(self, message_ids: Sequence[str], *marks: Mark) -> None:
        """Marking a mail as handled clears "acting". A mail that is gone is passed over."""

    def prepare(self, content: bytes, thread_id: str = "") -> str:
        """Keep a mail ready to send, and return its ticket. The mailbox adds From, Date and Message-ID."""

    def send(self, ticket: str) -> Sent | None:
        """A ticket is sent at most once. After None or an Outage, ask `fate`. Rejected means that it did not go."""

    def fate(self, ticket: str, key: str, since: datetime) -> Fate:
        """Only "unsent" allows another `send`. "unknown" may turn into Sent: servers can list a sent mail late.

        `key` is the mail's KEY_HEADER, and `since` a time before it was prepared.
        """

    def discard(self, ticket: str) -> None: ...

    def tidy(self, keep: Collection[str]) -> None:
        """Clear away what a crash left: prepared mail older than ORPHAN_AGE whose ticket is not in `keep`."""
