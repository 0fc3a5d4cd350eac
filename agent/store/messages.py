"""The home's `messages.db`: what must outlive Redis for each message to be answered once.

A channel with no server of its own keeps its messages here. Every channel keeps here how far each message has got.
"""

import json
import sqlite3
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel

from agent.core.channel import StoredFile
from agent.core.database import Schema

FILE_NAME = "messages.db"
FORMAT = 1
SCHEMA = Schema(
    "messages",
    FORMAT,
    (
        # AUTOINCREMENT: a reader's `after` never comes to mean an earlier place.
        """CREATE TABLE messages (seq INTEGER PRIMARY KEY AUTOINCREMENT, channel TEXT NOT NULL, id TEXT NOT NULL,
            thread TEXT NOT NULL, content TEXT NOT NULL, UNIQUE (channel, id))""",
        "CREATE INDEX messages_by_channel ON messages (channel, seq)",
        "CREATE INDEX messages_by_thread ON messages (channel, thread, seq)",
        "CREATE TABLE drafts (channel TEXT NOT NULL, id TEXT NOT NULL, content TEXT NOT NULL, UNIQUE (channel, id))",
        "CREATE TABLE marks (channel TEXT NOT NULL, id TEXT NOT NULL, mark TEXT NOT NULL, UNIQUE (channel, id))",
        "CREATE INDEX open_marks ON marks (channel) WHERE mark != 'handled'",
        "CREATE TABLE bookmarks (channel TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ),
)

StoredMark = Literal["new", "acting", "handled"]


class StoredMessage(BaseModel, frozen=True):
    id: str
    thread: str
    author: Literal["owner", "morrow"]
    text: str  # Morrow's is Markdown
    at: AwareDatetime
    subject: str = ""
    reply_to: str = ""  # the id of the message that it answers
    approval: str = ""  # the code that it asks for
    run: str = ""
    key: str = ""  # Morrow's key for it
    attachments: tuple[StoredFile, ...] = ()
    seq: int = 0  # its place in the conversation, once it has one


class MessageStore:
    """One channel's share of the file."""

    def __init__(self, home: Path, channel: str) -> None:
        self._path = home / FILE_NAME
        self._channel = channel

    def receive(self, message: StoredMessage) -> StoredMessage:
        """On disk when this returns. For a repeated id, returns the message that came first."""
        with self._connect(write=True) as database:
            self._append(database, message)
            database.execute("INSERT OR IGNORE INTO marks VALUES (?, ?, 'new')", (self._channel, message.id))
        return self.get(message.id) or message

    def get(self, message_id: str) -> StoredMessage | None:
        return next(iter(self._select("id = ?", message_id)), None)

    def latest(self, limit: int, thread: str | None = None, after: int | None = None) -> list[StoredMessage]:
        """Oldest first: the last `limit` messages, or with `after` the first `limit` past that `seq`."""
        where, values = ("thread = ? AND ", [thread]) if thread else ("", [])
        order = "DESC" if after is None else "ASC"
        found = self._select(f"{where}seq > ? ORDER BY seq {order} LIMIT ?", *values, after or 0, limit)
        return sorted(found, key=lambda message: message.seq)

    def unhandled(self) -> list[str]:
        """Oldest first."""
        query = "SELECT id FROM marks INDEXED BY open_marks WHERE channel = ? AND mark != 'handled' ORDER BY rowid"
        return [row[0] for row in self._read(query, self._channel)]

    def marks(self, message_ids: Sequence[str]) -> dict[str, StoredMark]:
        query = "SELECT id, mark FROM marks WHERE channel = ? AND id IN (SELECT value FROM json_each(?))"
        return dict(self._read(query, self._channel, json.dumps(list(message_ids)))) if message_ids else {}

    def mark(self, message_ids: Sequence[str], mark: StoredMark) -> None:
        """What has been handled stays so, also while the owner has it retried."""
        with self._connect(write=True) as database:
            database.executemany(
                "INSERT INTO marks VALUES (?, ?, ?) "
                "ON CONFLICT (channel, id) DO UPDATE SET mark = excluded.mark WHERE mark != 'handled'",
                [(self._channel, message_id, mark) for message_id in message_ids],
            )

    def save_draft(self, message: StoredMessage) -> None:
        with self._connect(write=True) as database:
            row = (self._channel, message.id, message.model_dump_json())
            database.execute("INSERT OR IGNORE INTO drafts VALUES (?, ?, ?)", row)

    def drafts(self) -> list[StoredMessage]:
        rows = self._read("SELECT content FROM drafts WHERE channel = ?", self._channel)
        return [StoredMessage.model_validate_json(row[0]) for row in rows]

    def publish(self, draft_id: str, now: datetime) -> StoredMessage | None:
        """Move a draft to the end of the conversation, unless its id is there already. None if there is neither."""
        with self._connect(write=True) as database:
            query = "DELETE FROM drafts WHERE channel = ? AND id = ? RETURNING content"
            for (content,) in database.execute(query, (self._channel, draft_id)).fetchall():
                self._append(database, StoredMessage.model_validate_json(content).model_copy(update={"at": now}))
        return self.get(draft_id)

    def delete_drafts(self, draft_ids: Collection[str]) -> None:
        if draft_ids:
            with self._connect(write=True) as database:
                rows = [(self._channel, draft_id) for draft_id in draft_ids]
                database.executemany("DELETE FROM drafts WHERE channel = ? AND id = ?", rows)

    def bookmark(self) -> datetime | None:
        rows = self._read("SELECT value FROM bookmarks WHERE channel = ?", self._channel)
        return datetime.fromisoformat(rows[0][0]) if rows else None

    def set_bookmark(self, moment: datetime) -> None:
        with self._connect(write=True) as database:
            database.execute("REPLACE INTO bookmarks VALUES (?, ?)", (self._channel, moment.isoformat()))

    def _append(self, database: sqlite3.Connection, message: StoredMessage) -> None:
        row = (self._channel, message.id, message.thread, message.model_dump_json(exclude_defaults=True))
        database.execute("INSERT OR IGNORE INTO messages (channel, id, thread, content) VALUES (?, ?, ?, ?)", row)

    def _select(self, condition: str, *values: str | int) -> list[StoredMessage]:
        rows = self._read(
            f"SELECT seq, content FROM messages WHERE channel = ? AND {condition}", self._channel, *values
        )
        return [StoredMessage.model_validate_json(content).model_copy(update={"seq": seq}) for seq, content in rows]

    def _read(self, query: str, *values: str | int) -> list[Any]:
        if not self._path.exists():  # reading creates nothing
            return []
        with self._connect() as database:
            return database.execute(query, values).fetchall()

    def _connect(self, *, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        return SCHEMA.connect_or_outage(self._path, write=write)
