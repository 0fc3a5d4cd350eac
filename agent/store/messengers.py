"""The home's `messengers.db`: what was said on Telegram and Matrix, and how far each send has got."""

import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel

from agent.core.channel import StoredFile
from agent.core.database import Schema
from agent.store.messages import StoredMark
from agent.text.catalog import Reason

FILE_NAME = "messengers.db"
FORMAT = 1
SCHEMA = Schema(
    "messengers",
    FORMAT,
    (
        # `buttons` is 1 while a request for approval shows no decision.
        """CREATE TABLE messages (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, id TEXT NOT NULL,
            mark TEXT NOT NULL, buttons INTEGER NOT NULL, content TEXT NOT NULL, UNIQUE (channel, id))""",
        "CREATE INDEX unhandled ON messages (channel) WHERE mark != 'handled'",
        "CREATE INDEX undecided ON messages (channel) WHERE buttons",
        # Every id of the service's that has been seen, and the message that it is part of: "" for none.
        """CREATE TABLE remote_ids (channel TEXT NOT NULL, remote_id TEXT NOT NULL, id TEXT NOT NULL,
            UNIQUE (channel, remote_id))""",
        "CREATE TABLE drafts (channel TEXT NOT NULL, id TEXT NOT NULL, content TEXT NOT NULL, UNIQUE (channel, id))",
        "CREATE TABLE facts (channel TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (channel, name))",
    ),
)

Style = Literal["plain", "bold", "italic", "bold italic", "code", "block"]
Span = tuple[str, Style]
# Where the next poll begins, when one last worked, and the thread, room and id of the owner's latest message.
Fact = Literal["cursor", "polled", "thread", "room", "latest", "latest at"]


class RemoteFile(BaseModel, frozen=True):
    reference: str  # what the service hands it over for
    name: str
    content_type: str
    size: int = 0  # as the sender states it


class ChatMessage(BaseModel, frozen=True):
    id: str
    thread: str
    author: Literal["owner", "morrow"]
    at: AwareDatetime
    text: str = ""
    room: str = ""
    remote_ids: tuple[str, ...] = ()
    replies_to: str = ""  # the id of a message in this file
    exposed: bool = False
    approval: str = ""  # the code that it asks for

    own_words: str = ""
    is_exact: bool = True  # `own_words` is all that the owner said, as they typed it
    forwarded: bool = False
    quote: str = ""  # what the app shows of the message that it replies to
    replaces: str = ""  # the id of the message that it is an edit of
    files: tuple[RemoteFile, ...] = ()
    failed_downloads: int = 0
    voice: RemoteFile | None = None
    transcript: str = ""
    unreadable: Reason | None = None


class Button(BaseModel, frozen=True):
    label: str
    words: str  # pressing it is the same as typing these


class Part(BaseModel, frozen=True):
    """One send: a piece of text, or a file."""

    spans: tuple[Span, ...] = ()
    file: StoredFile | None = None
    buttons: tuple[Button, ...] = ()
    reply_to: str = ""  # an id of the service's
    began: AwareDatetime | None = None  # set before the send, and cleared only if the service surely did not take it
    room: str = ""
    remote_id: str = ""

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.spans)


class Draft(BaseModel, frozen=True):
    message: ChatMessage
    parts: tuple[Part, ...]


class Records:
    """One channel's rows, inside one transaction."""

    def __init__(self, database: sqlite3.Connection, channel: str) -> None:
        self._database = database
        self._channel = channel

    def add(self, message: ChatMessage) -> None:
        mark = "new" if message.author == "owner" else "handled"
        query = "INSERT OR IGNORE INTO messages (channel, id, mark, buttons, content) VALUES (?, ?, ?, ?, ?)"
        self._run(query, message.id, mark, bool(message.approval), _encoded(message))
        for remote_id in message.remote_ids:
            self.link(remote_id, message.id)

    def get(self, message_id: str) -> ChatMessage | None:
        rows = self._run("SELECT content FROM messages WHERE channel = ? AND id = ?", message_id)
        return ChatMessage.model_validate_json(rows[0][0]) if rows else None

    def change(self, message_id: str, transition: Callable[[ChatMessage], ChatMessage]) -> None:
        if message := self.get(message_id):
            query = "UPDATE messages SET content = ?3 WHERE channel = ?1 AND id = ?2"
            self._run(query, message_id, _encoded(transition(message)))

    def delete(self, message_id: str) -> None:
        self._run("DELETE FROM messages WHERE channel = ? AND id = ?", message_id)

    def link(self, remote_id: str, message_id: str) -> None:
        self._run("REPLACE INTO remote_ids VALUES (?, ?, ?)", remote_id, message_id)

    def has_seen(self, remote_id: str) -> bool:
        return bool(self._run("SELECT 1 FROM remote_ids WHERE channel = ? AND remote_id = ?", remote_id))

    def find(self, remote_id: str) -> ChatMessage | None:
        """For a message that was edited, its latest version."""
        rows = self._run("SELECT id FROM remote_ids WHERE channel = ? AND remote_id = ?", remote_id)
        return self.get(rows[0][0]) if rows else None

    def unhandled(self) -> list[str]:
        query = "SELECT id FROM messages INDEXED BY unhandled WHERE channel = ? AND mark != 'handled' ORDER BY seq"
        return [row[0] for row in self._run(query)]

    def mark_of(self, message_id: str) -> StoredMark:
        rows = self._run("SELECT mark FROM messages WHERE channel = ? AND id = ?", message_id)
        mark: StoredMark = rows[0][0] if rows else "handled"
        return mark

    def mark(self, message_ids: Sequence[str], mark: StoredMark) -> None:
        """What has been handled stays so."""
        query = "UPDATE messages SET mark = ?3 WHERE channel = ?1 AND id = ?2 AND mark != 'handled'"
        for message_id in message_ids:
            self._run(query, message_id, mark)

    def with_buttons(self) -> list[ChatMessage]:
        rows = self._run("SELECT content FROM messages INDEXED BY undecided WHERE channel = ? AND buttons")
        return [ChatMessage.model_validate_json(row[0]) for row in rows]

    def drop_buttons(self, message_id: str) -> None:
        self._run("UPDATE messages SET buttons = 0 WHERE channel = ? AND id = ?", message_id)

    def draft(self, draft_id: str) -> Draft | None:
        rows = self._run("SELECT content FROM drafts WHERE channel = ? AND id = ?", draft_id)
        return Draft.model_validate_json(rows[0][0]) if rows else None

    def drafts(self) -> list[Draft]:
        return [Draft.model_validate_json(row[0]) for row in self._run("SELECT content FROM drafts WHERE channel = ?")]

    def save_draft(self, draft: Draft) -> None:
        self._run("REPLACE INTO drafts VALUES (?, ?, ?)", draft.message.id, _encoded(draft))

    def delete_drafts(self, draft_ids: Collection[str]) -> None:
        for draft_id in draft_ids:
            self._run("DELETE FROM drafts WHERE channel = ? AND id = ?", draft_id)

    def fact(self, name: Fact) -> str:
        rows = self._run("SELECT value FROM facts WHERE channel = ? AND name = ?", name)
        return str(rows[0][0]) if rows else ""

    def set_fact(self, name: Fact, value: str) -> None:
        self._run("REPLACE INTO facts VALUES (?, ?, ?)", name, value)

    def _run(self, query: str, *values: str | int) -> list[Any]:
        return self._database.execute(query, (self._channel, *values)).fetchall()


class MessengerStore:
    def __init__(self, home: Path, channel: str) -> None:
        self._path = home / FILE_NAME
        self._channel = channel

    @contextmanager
    def open(self, *, write: bool = False) -> Iterator[Records]:
        """What was written is on disk when the block ends. Call no service inside it."""
        with self._connect(write=write) as database:
            yield Records(database, self._channel)

    def _connect(self, *, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        return SCHEMA.connect_or_outage(self._path, write=write)


def _encoded(record: BaseModel) -> str:
    return record.model_dump_json(exclude_defaults=True)
