"""Morrow's own messages to the owner."""

from agent.core.clock import Clock
from agent.core.mailbox import Thread
from agent.core.outgoing import OutgoingMessage
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.core.wakeups import Enqueue
from agent.store.table import Table


class Notifier:
    def __init__(
        self, outgoing: Table[OutgoingMessage], settings: Settings, redact: Redactor, enqueue: Enqueue, clock: Clock
    ) -> None:
        self._outgoing = outgoing
        self._settings = settings
        self._redact = redact
        self._enqueue = enqueue
        self._clock = clock

    def has_queued(self, key: str) -> bool:
        return self._outgoing.get(key) is not None

    def send(self, key: str, subject: str, body: str, thread: Thread | None = None, exposed: bool = False) -> None:
        """Queue a message, once for its key."""
        message = OutgoingMessage(
            key=key,
            to=(thread.sender if thread else self._settings.owner.emails[0],),
            subject=self._redact(subject),
            body=self._redact(body),
            created=self._clock(),
            thread=thread,
            exposed=exposed,
        )
        if self._outgoing.add(message):
            self._enqueue("post", "")
