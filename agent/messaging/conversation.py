"""The owner's side of the browser channel, for the page, the HTTP API and `morrow chat`."""

import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from agent.channels.browser.channel import MAIN_THREAD
from agent.core.attachments import check_limits
from agent.core.channel import BROWSER, Attachment, OutgoingMessage
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.core.settings import Settings
from agent.core.wakeups import Enqueue, receiving_step
from agent.messaging.channels import message_run_id
from agent.policy.admission import Capacity, admission
from agent.store.files import FileStore
from agent.store.ledger import Ledger
from agent.store.messages import MessageStore, StoredMessage
from agent.store.progress import Progress
from agent.store.table import Table
from agent.text.catalog import Reason, reason
from agent.text.strings import encodable

LONGEST_TEXT = 30_000
LONGEST_NAME = 200  # of an id or a thread
DEFAULT_LIMIT = 100
MOST_LISTED = 1000
_PLAIN_ID = re.compile(r"[\w-]{1,64}", re.A)  # fit to be part of a run's id


class Conversation:
    def __init__(self, store: MessageStore, files: FileStore, enqueue: Enqueue, clock: Clock) -> None:
        self._store = store
        self._files = files
        self._enqueue = enqueue
        self._clock = clock

    def post(
        self, text: str, *, id: str | None = None, thread: str | None = None, attachments: Sequence[Attachment] = ()
    ) -> StoredMessage:
        """Keep the owner's message, and wake the step that starts its run. A repeated id is one message."""
        text = encodable(text).replace("\r\n", "\n").strip()
        check_limits(attachments)
        if not (text or attachments):
            raise InputError(reason("conversation.empty"))
        if len(text) > LONGEST_TEXT:
            raise InputError(reason("conversation.too_long", limit=LONGEST_TEXT))
        id, thread = id or secrets.token_hex(8), _checked_thread(thread) or MAIN_THREAD
        if len(id) > LONGEST_NAME:
            raise InputError(reason("conversation.bad_name", field="id", limit=LONGEST_NAME))
        id = id if _PLAIN_ID.fullmatch(id) else stable_key(id)
        run = message_run_id(BROWSER, id)
        files = tuple(map(self._files.put, attachments))
        message = StoredMessage(
            id=id, thread=thread, author="owner", text=text, at=self._clock(), run=run, attachments=files
        )
        stored = self._store.receive(message)
        self._enqueue(receiving_step(BROWSER), "")
        return stored

    def latest(
        self, *, thread: str | None = None, after: int | None = None, limit: int = DEFAULT_LIMIT
    ) -> list[StoredMessage]:
        """Oldest first, across all threads unless one is named. `after` is the `seq` of the last message seen."""
        return self._store.latest(min(limit, MOST_LISTED), _checked_thread(thread), after)


@dataclass(frozen=True)
class Activity:
    """What is being done about one of the owner's messages."""

    message: str
    thread: str
    run: str
    state: Literal["queued", "working", "waiting"]
    tool: str = ""
    detail: str = ""  # what it is waiting for, in the owner's language


class ActivityReader:
    def __init__(
        self,
        store: MessageStore,
        ledger: Ledger,
        progress: Progress,
        outgoing: Table[OutgoingMessage],
        capacity: Callable[[], Capacity],
        settings: Settings,
    ) -> None:
        self._store = store
        self._ledger = ledger
        self._progress = progress
        self._outgoing = outgoing
        self._capacity = capacity
        self._settings = settings

    def read(self, thread: str | None = None) -> list[Activity]:
        """A message is listed until its answer is in the conversation, so read this first and the messages second."""
        # In this order, because an answer is queued before its message is marked as handled.
        unhandled = self._store.unhandled()[:DEFAULT_LIMIT]
        queued = [each.thread.reply_to for each in self._outgoing.open() if each.thread and each.channel == BROWSER]
        messages = filter(None, map(self._store.get, dict.fromkeys(unhandled + queued)))
        activities = (self._about(message) for message in messages if not thread or message.thread == thread)
        return list(filter(None, activities))

    def _about(self, message: StoredMessage) -> Activity | None:
        about = partial(Activity, message.id, message.thread)
        first = self._ledger.get(message.run)
        if first is None:
            return about(message.run, "queued")
        run = self._ledger.latest(first)
        if run.outcome:
            return about(run.id, "working")  # its answer is on the way
        if run.is_parked:
            return None  # it has said what it waits for, and that may take days
        cause: Reason | None = None
        match admission(run, self._capacity()):
            case "running":
                return about(run.id, "working", tool=self._progress.running_tool(run.id))
            case "paused":
                cause = reason("conversation.paused")
            case "model on hold":
                cause = run.wait_reason or reason("conversation.model_on_hold")
            case "cooling down":
                cause = run.wait_reason
        return about(run.id, "waiting", detail=self._settings.translate(cause)) if cause else about(run.id, "queued")


def _checked_thread(thread: str | None) -> str | None:
    if thread and (len(thread) > LONGEST_NAME or not thread.isprintable()):
        raise InputError(reason("conversation.bad_name", field="thread", limit=LONGEST_NAME))
    return thread
