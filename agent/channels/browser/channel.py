"""The browser as a channel. Its messages are in the home, and only the holder of the web token can add one."""

from collections.abc import Collection, Sequence
from datetime import datetime

from agent.core.channel import (
    BROWSER,
    ORPHAN_AGE,
    OWNER_ADDRESS,
    Attachment,
    Fate,
    IncomingMessage,
    Mark,
    OutgoingMessage,
    Sent,
    Thread,
)
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.store.files import FileStore
from agent.store.messages import MessageStore, StoredMessage
from agent.text.strings import encodable, one_line

MAIN_THREAD = "main"  # of every message that names none
_LONGEST_TITLE = 60


class BrowserChannel:
    def __init__(self, store: MessageStore, files: FileStore, clock: Clock) -> None:
        self._store = store
        self._files = files
        self._clock = clock

    def unhandled(self, since: datetime, *, from_owner: bool = False) -> list[str]:
        """However old: each was accepted with a promise to answer it."""
        return self._store.unhandled()

    def misfiled(self, since: datetime) -> list[str]:
        return []

    def fetch(self, message_id: str) -> IncomingMessage | None:
        stored = self._store.get(message_id)
        if stored is None:
            return None
        mark = self._store.marks([message_id]).get(message_id, "new")
        attachments: tuple[Attachment, ...] = ()
        unreadable = None
        try:
            attachments = tuple(map(self._files.load, stored.attachments))
        except InputError as error:
            unreadable = error.reason
        return IncomingMessage(
            id=stored.id,
            thread=Thread(channel=BROWSER, id=stored.thread, sender=OWNER_ADDRESS, subject="", reply_to=stored.id),
            received=stored.at,
            author="owner" if stored.author == "owner" else "own",
            title=one_line(stored.text or ", ".join(file.name for file in stored.attachments), _LONGEST_TITLE),
            mark=None if mark == "new" else mark,
            own_words=stored.text,
            text=stored.text,
            full_text=stored.text,
            attachments=attachments,
            unreadable=unreadable,
        )

    def mark(self, message_ids: Sequence[str], mark: Mark) -> None:
        self._store.mark(message_ids, "acting" if mark == "acting" else "handled")

    def prepare(self, message: OutgoingMessage) -> str:
        thread = message.thread
        is_answer = thread is not None and not message.task
        draft = StoredMessage(
            # From the key, so that a ledger that forgot the send cannot repeat it. No owner's id holds a dot.
            id=f"morrow.{stable_key(message.key, message.approval)}",
            thread=thread.id if thread else MAIN_THREAD,
            author="morrow",
            text=encodable(message.body),
            at=self._clock(),
            subject="" if is_answer else encodable(message.subject),
            reply_to=thread.reply_to if thread else "",
            approval=message.approval,
            run=message.run_id,
            key=message.key,
            attachments=message.attachments,
        )
        self._store.save_draft(draft)
        return draft.id

    def send(self, draft_id: str) -> Sent | None:
        shown = self._store.publish(draft_id, self._clock())
        return Sent(shown.id, shown.thread) if shown else None

    def fate(self, message: OutgoingMessage) -> Fate:
        if shown := self._store.get(message.draft_id):
            return Sent(shown.id, shown.thread)
        return "unsent" if any(draft.id == message.draft_id for draft in self._store.drafts()) else "unknown"

    def discard(self, draft_id: str) -> None:
        self._store.delete_drafts([draft_id])

    def tidy(self, keep: Collection[str]) -> None:
        cutoff = self._clock() - ORPHAN_AGE
        self._store.delete_drafts(
            [each.id for each in self._store.drafts() if each.at < cutoff and each.id not in keep]
        )
