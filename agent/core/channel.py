"""A channel is a way to talk with the owner. Any call on one may raise Outage or Rejected."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, Protocol

from pydantic import AliasChoices, BaseModel, Field, field_validator

from agent.text.catalog import Reason, verbatim

MAIL = "mail"
BROWSER = "browser"
TELEGRAM = "telegram"
MATRIX = "matrix"
MESSENGERS = (TELEGRAM, MATRIX)
ALL_CHANNELS = (MAIL, BROWSER, *MESSENGERS)  # whether configured or not
ORPHAN_AGE = timedelta(hours=1)  # a younger draft may be about to be recorded
OWNER_ADDRESS = "owner"  # on every channel but mail, which alone can reach anyone else
PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")

Author = Literal[
    "owner",  # proved
    "unproven",  # claims to be the owner
    "outsider",
    "allowed",  # automatic, from a sender that the owner asked to have read
    "calendar",  # a calendar's notification
    "noise",  # any other automatic message
    "own",  # Morrow's own, come back
]
# Kept by the channel, so it outlives Redis. "ignored" is handled but left unread, and reads back as "handled".
Mark = Literal["acting", "handled", "ignored"]


def thread_key(channel: str, thread_id: str) -> str:
    """Unique across channels."""
    return thread_id if channel == MAIL else f"{channel}:{thread_id}"


class Thread(BaseModel, frozen=True):
    """Where an answer goes. The defaults and aliases read format 1, in which every thread was mail."""

    id: str
    sender: str  # whom an answer is addressed to
    subject: str
    channel: str = MAIL
    # Ids that only the channel understands: the message to answer, and those before it, which may be left out.
    reply_to: str = Field(default="", validation_alias=AliasChoices("reply_to", "message_id"))
    references: tuple[str, ...] = ()

    @property
    def is_chat(self) -> bool:
        """A chat's thread is one long conversation with the owner alone, where a mail's is about one subject."""
        return self.channel != MAIL

    @property
    def key(self) -> str:
        return thread_key(self.channel, self.id)


@dataclass(frozen=True)
class Attachment:
    name: str
    content_type: str
    content: bytes = field(repr=False)
    charset: str = ""


class StoredFile(BaseModel, frozen=True):
    """An attachment whose bytes are in the FileStore. Whatever holds this is bound to exactly those bytes."""

    name: str
    content_type: str
    size: int
    sha256: str = Field(pattern="^[0-9a-f]{64}$")

    @property
    def is_picture(self) -> bool:
        return self.content_type in PICTURE_TYPES

    @property
    def label(self) -> str:
        return f"{self.name} ({file_size(self.size)})"


def file_size(size: int) -> str:
    return f"{size} B" if size < 1000 else f"{size / 1000:.0f} kB" if size < 999_500 else f"{size / 10**6:.1f} MB"


@dataclass(frozen=True)
class EarlierMessage:
    """What a chat message is a reply to, or an edit of."""

    id: str
    text: str
    exposed: bool


@dataclass(frozen=True)
class IncomingMessage:
    id: str
    thread: Thread
    received: datetime
    author: Author
    title: str = ""
    mark: Mark | None = None
    author_note: Reason | None = None  # why the author is unproven, or what kind of noise this is
    unreadable: Reason | None = None  # why it has no text

    own_words: str = ""  # what the sender typed: no quote, forward or signature
    text: str = ""  # all that is new, with any forward and any quote between the sender's lines
    quoted: str = ""  # the history that the sender's app added
    answered_text: str = ""  # the part of `quoted` that is the message it answers
    full_text: str = ""
    attachments: tuple[Attachment, ...] = ()
    recipients: tuple[str, ...] = ()  # lines that say who else got it, such as "Cc: Bo <bo@example.org>"

    is_reply: bool = False
    replies_to: str = ""  # in a chat, the `Sent.id` of the message of Morrow's that it is a reply to
    replied_to: EarlierMessage | None = None
    replaces: EarlierMessage | None = None
    recording: Attachment | None = None  # a voice note that is still to be transcribed
    forwarded: bool = False
    inline_quotes: bool = False
    may_approve: bool = True  # False for an edit, a transcript, or words that may be more than `own_words`
    event_hint: str = ""  # the event that a calendar's notification is about


Failure = Literal["refused", "dropped", "unknown"]


class OutgoingMessage(BaseModel, frozen=True):
    """One message that Morrow means to send. The channel puts `key` on it, so that it can be found again."""

    key: str
    to: tuple[str, ...]
    subject: str
    body: str  # Markdown
    created: datetime
    channel: str = MAIL
    thread: Thread | None = None
    attachments: tuple[StoredFile, ...] = ()
    run_id: str = ""  # empty on Morrow's own notices
    task: str = ""  # the task that wrote it, for whoever reads the answer
    event_id: str = ""  # re-read before a delayed send
    edition: str = ""
    exposed: bool = False
    retold: str = ""  # what later runs are shown in place of the body; it holds no outside text
    verbatim: bool = False  # the owner approved these very characters, so they are not read as Markdown
    approval: str = ""  # the code that this message asks the owner for
    shown_urls: tuple[str, ...] = ()  # the addresses in it that its run was shown, and so did not make up
    moved_from: str = ""  # the channel that it was meant for, which was down
    can_wait: bool = False  # until quiet hours end
    reports_unsent: bool = False  # it tells of another message that was given up

    state: Literal["queued", "deferred", "sent"] | Failure = "queued"
    draft_id: str = ""
    tried: datetime | None = None  # when a send last began
    cause: Reason | None = Field(default=None, validation_alias=AliasChoices("cause", "error"))  # why it did not go

    @field_validator("cause", mode="before")
    @classmethod
    def _read_format_1(cls, stored: object) -> object:
        return (verbatim(stored) if stored else None) if isinstance(stored, str) else stored

    @property
    def is_open(self) -> bool:
        return self.state == "queued"

    def as_shown(self) -> str:
        """All that the recipient will get, for the owner to approve."""
        files = "".join(f"Attachment: {file.label}\n" for file in self.attachments)
        return f"To: {', '.join(self.to)}\nSubject: {self.subject}\n{files}\n{self.body}"

    @property
    def is_answer(self) -> bool:
        """To a message of the owner's. A task's result may be in a thread too, but nobody is waiting there for it."""
        return self.thread is not None and not self.task

    def moved_to(self, channel: str, address: str, note: str) -> "OutgoingMessage":
        route = {"channel": channel, "to": (address,), "thread": None, "moved_from": self.channel}
        words = {"subject": self.subject or "Morrow", "body": f"{note}\n\n{self.body}"}
        return self.model_copy(update={**route, **words, "draft_id": "", "tried": None})

    def as_approved(self, now: datetime) -> "OutgoingMessage":
        return self.model_copy(update={"created": now, "verbatim": True})

    def defer(self) -> "OutgoingMessage":
        """What stays behind, so that its key is known, while the message waits out quiet hours."""
        return self.model_copy(update={"state": "deferred", "body": ""})

    def after_quiet_hours(self, now: datetime) -> "OutgoingMessage":
        """It is only late: what became of its task meanwhile does not take it back."""
        return self.model_copy(update={"created": now, "can_wait": False, "event_id": "", "edition": ""})

    def urgent(self) -> "OutgoingMessage":
        return self.model_copy(update={"can_wait": False})

    def with_draft(self, draft_id: str) -> "OutgoingMessage":
        return self.model_copy(update={"draft_id": draft_id})

    def begin_send(self, now: datetime) -> "OutgoingMessage":
        return self.model_copy(update={"tried": now})

    def mark_sent(self) -> "OutgoingMessage":
        """The body is dropped, since the channel and the thread have it."""
        return self.model_copy(update={"state": "sent", "body": "", "retold": ""})

    def give_up(self, state: Failure, cause: Reason) -> "OutgoingMessage":
        return self.model_copy(update={"state": state, "cause": cause})

    def requeue(self) -> "OutgoingMessage":
        return self.model_copy(update={"state": "queued", "cause": None})


@dataclass(frozen=True)
class Sent:
    id: str
    thread_id: str


# Only "unsent" allows another try. "unknown" may still turn into Sent for a few ticks.
Fate = Sent | Literal["unsent", "unknown"]


class Channel(Protocol):
    def unhandled(self, since: datetime, *, from_owner: bool = False) -> list[str]:
        """The ids of the messages that are not marked handled, oldest first."""

    def misfiled(self, since: datetime) -> list[str]:
        """Like `unhandled`, for the owner's messages that lie where it does not look, such as in Spam."""

    def fetch(self, message_id: str) -> IncomingMessage | None: ...

    def mark(self, message_ids: Sequence[str], mark: Mark) -> None: ...

    def prepare(self, message: OutgoingMessage) -> str:
        """Check the message and return its `draft_id`, which is never empty. Nothing is sent."""

    def send(self, draft_id: str) -> Sent | None:
        """One try. After None or an Outage, only `fate` can say whether the message left."""

    def fate(self, message: OutgoingMessage) -> Fate: ...

    def discard(self, draft_id: str) -> None: ...

    def tidy(self, keep: Collection[str]) -> None:
        """Remove the drafts that a crash left behind, but not those in `keep`."""
