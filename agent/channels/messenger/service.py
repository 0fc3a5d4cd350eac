"""What a chat app's service must do. Any call may raise Outage or Rejected."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, Protocol

from agent.core.errors import Outage
from agent.store.messengers import Part, RemoteFile
from agent.text.catalog import Reason

LARGEST_FILE = 20 * 2**20  # Telegram hands a bot nothing larger


class NoAnswer(Outage):
    """The request may have been carried out. After any other Outage it was not."""


class RivalPoller(Outage):
    """Another poll for the same account took this one's place."""


@dataclass(frozen=True)
class Update:
    """One thing that somebody did in a private chat with Morrow."""

    id: str
    kind: Literal["message", "edit", "delete", "decision"]
    sender: str
    room: str
    at: datetime
    target: str = ""  # the message that it replies to, edits, deletes or decides
    text: str = ""  # for a decision, such words as "approve K7MP2Q"; the code may be left to `target`
    quote: str = ""
    is_exact: bool = True  # False when `text` only describes what was sent, such as a sticker
    forwarded_from: str | None = None
    files: tuple[RemoteFile, ...] = ()
    voice: RemoteFile | None = None
    album: str = ""
    unreadable: Reason | None = None
    was_confirmed: bool = False  # the service says that Morrow has received it before


@dataclass(frozen=True)
class Batch:
    updates: Sequence[Update] = ()
    cursor: str = ""  # stored with the updates, and handed to the next poll
    receipt: str = ""  # for `confirm`
    has_more: bool = False


class Messenger(Protocol):
    label: str
    owner: str
    keeps_updates_for: timedelta | None  # None: for good
    ignores_repeats_for: timedelta  # how long a send with the same key has no second effect
    splits_messages: bool  # an album, or a comment and its forward, come as several updates
    previews_links: bool  # and that cannot be turned off
    button_hint: Reason | None

    def whoami(self) -> str:
        """The name of Morrow's account, as the service gives it now."""

    def poll(self, cursor: str, wait: int) -> Batch:
        """Waits up to `wait` seconds for an update. Until they are confirmed, the same updates may come again."""

    def confirm(self, batch: Batch) -> None: ...

    def download(self, file: RemoteFile) -> bytes:
        """Raises Rejected if it is gone, or larger than LARGEST_FILE."""

    def private_room(self, wanted: Sequence[str]) -> str:
        """The first of these that only the owner can read, or else another. It also proves that the service is up."""

    def send(self, part: Part, key: str, content: bytes) -> str:
        """Returns the service's id for it. `content` is that of the part's file."""

    def show_typing(self, room: str, is_typing: bool) -> None:
        """It shows for five seconds at least."""

    def show_verdict(self, room: str, remote_id: str, verdict: str) -> None:
        """On a request for approval, in place of its buttons."""
