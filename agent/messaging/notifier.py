"""Morrow's own messages to the owner."""

from agent.core.channel import OutgoingMessage, Thread
from agent.core.clock import Clock
from agent.core.secrets import Redactor
from agent.core.wakeups import Enqueue, delivery_step
from agent.messaging.channels import Channels
from agent.store.table import Table


class Notifier:
    def __init__(
        self, outgoing: Table[OutgoingMessage], channels: Channels, redact: Redactor, enqueue: Enqueue, clock: Clock
    ) -> None:
        self._outgoing = outgoing
        self._channels = channels
        self._redact = redact
        self._enqueue = enqueue
        self._clock = clock

    def send(
        self,
        key: str,
        subject: str,
        body: str,
        thread: Thread | None = None,
        exposed: bool = False,
        retold: str = "",
        can_wait: bool | None = None,
    ) -> None:
        """Queue a message, once for its key. By default only one in a thread passes quiet hours."""
        message = self.compose(key, subject, body, thread, exposed)
        if can_wait is not None:
            message = message.model_copy(update={"can_wait": can_wait})
        if self._outgoing.add(message.model_copy(update={"retold": self._redact(retold)})):
            self.wake_delivery(thread)

    def wake_delivery(self, thread: Thread | None = None) -> None:
        self._enqueue(delivery_step(self.channel_for(thread)), "")

    def channel_for(self, thread: Thread | None) -> str:
        return self._channels.route(thread).channel

    def has_queued(self, key: str) -> bool:
        """Whether a message with this key was ever queued, whatever became of it."""
        return self._outgoing.get(key) is not None

    def compose(
        self, key: str, subject: str, body: str, thread: Thread | None = None, exposed: bool = False
    ) -> OutgoingMessage:
        """The message, addressed and with secrets removed, for a caller that queues it itself."""
        route = self._channels.route(thread)
        return OutgoingMessage(
            key=key,
            channel=route.channel,
            to=route.to,
            thread=route.thread,
            subject=self._redact(subject),
            body=self._redact(body),
            created=self._clock(),
            exposed=exposed,
            can_wait=thread is None,
        )
