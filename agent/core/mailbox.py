"""What Morrow needs from a mailbox. Any call may raise Outage or Rejected."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from agent.core.channel import Sent as Sent  # shim
from agent.core.channel import Thread as Thread  # shim

KEY_HEADER = "X-Morrow-Key"
HANDLED = "morrow-handled"
ACTING = "morrow-acting"


@dataclass(frozen=True)
class RawMail:
    id: str
    thread_id: str
    labels: frozenset[str]  # Gmail's own (INBOX, UNREAD, SENT, CATEGORY_PROMOTIONS), HANDLED and ACTING
    received: datetime
    content: bytes


class Mailbox(Protocol):
    def address(self) -> str: ...

    def search(self, query: str, limit: int, *, inbox: bool = False) -> list[str]:
        """Message ids, newest first."""

    def fetch(self, message_id: str) -> RawMail | None: ...

    def label(self, message_ids: Sequence[str], add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        """By name, in batches. A missing label is created; a message that is gone is passed over."""

    def create_draft(self, content: bytes, thread_id: str = "") -> str: ...

    def has_draft(self, draft_id: str) -> bool: ...

    def send_draft(self, draft_id: str) -> Sent | None:
        """One try, never repeated. None when the draft is gone."""

    def delete_draft(self, draft_id: str) -> None: ...

    def find_sent(self, key: str, since: datetime) -> Sent | None:
        """The sent message whose KEY_HEADER is `key`."""
