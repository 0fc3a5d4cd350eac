"""In quiet hours, messages that can wait are put aside. When the hours end they go out together."""

from contextlib import suppress

from agent.core.channel import OutgoingMessage
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.messaging.waits import Wait, wait_key_of
from agent.store.connection import Store, Transaction
from agent.store.table import Table
from agent.text.strings import escape_markdown, one_line

_LONGEST_TOGETHER = 90_000  # characters, inside what a message may hold
_MOST_TOGETHER = 200
MOST_NAMED = 100  # in `state.json`, which must stay small


class QuietHours:
    def __init__(self, store: Store, outgoing: Table[OutgoingMessage], state: StateFile, settings: Settings) -> None:
        # Apart from the queue, where a message that does not move means trouble.
        self.deferred = Table(store, "deferred", OutgoingMessage)
        self._store = store
        self._outgoing = outgoing
        self._state = state
        self._waits = Table(store, "wait", Wait)
        self._settings = settings

    def defer(self, message: OutgoingMessage) -> bool:
        """True when the message has been put aside."""
        if not message.can_wait or message.draft_id or not self._settings.is_quiet_at(self._store.clock()):
            return False
        # In the home, so that it can be named if Redis loses it. Health reports a home that cannot be written.
        with suppress(InputError), self._state.edit() as state:
            if len(state.deferred) < MOST_NAMED:
                state.deferred[message.key] = one_line(message.subject, 60)

        def decide(transaction: Transaction) -> None:
            if self._outgoing.get(message.key, transaction) == message:
                self.deferred.put(message, transaction)
                self._outgoing.put(message.defer(), transaction)

        self._store.transact(decide)
        return True

    def has_work(self) -> bool:
        return self.deferred.open_since() is not None and not self._settings.is_quiet_at(self._store.clock())

    def release(self) -> set[str]:
        """Queue all that waited, if the hours are over. Returns the channels that now have something to deliver."""
        waiting = sorted(self.deferred.open(), key=lambda each: each.created) if self.has_work() else []
        for message in [each for each in waiting if (wait := self._wait_of(each)) and not wait.is_waiting()]:
            waiting.remove(message)  # its question was answered on the page meanwhile
            self.deferred.put(message.mark_sent())
        for group in self._groups(waiting):
            self._queue(group)
        with suppress(InputError), self._state.edit() as state:
            still_waiting = {message.key for message in self.deferred.open()}
            state.deferred = {key: subject for key, subject in state.deferred.items() if key in still_waiting}
        return {message.channel for message in waiting}

    def _groups(self, messages: list[OutgoingMessage]) -> list[list[OutgoingMessage]]:
        groups: list[list[OutgoingMessage]] = []
        filling: dict[str, list[OutgoingMessage]] = {}
        for message in messages:
            if not self._can_be_joined(message):
                groups.append([message])
                continue
            group = filling.get(message.channel, [])
            if not 0 < len(group) < _MOST_TOGETHER or sum(map(_length, [*group, message])) > _LONGEST_TOGETHER:
                groups.append(group := [])
                filling[message.channel] = group
            group.append(message)
        return groups

    def _can_be_joined(self, message: OutgoingMessage) -> bool:
        """Not one that an answer must be tied to, or that belongs in a thread."""
        return not (
            message.thread or message.approval or message.attachments or message.retold or self._wait_of(message)
        )

    def _wait_of(self, message: OutgoingMessage) -> Wait | None:
        return self._waits.get(wait_key_of(message.key))

    def _queue(self, group: list[OutgoingMessage]) -> None:
        message = (group[0] if len(group) == 1 else self._joined(group)).after_quiet_hours(self._store.clock())

        def decide(transaction: Transaction) -> None:
            if [self.deferred.get(each.key, transaction) for each in group] == group:
                for each in group:
                    self.deferred.put(each.mark_sent(), transaction)
                self._outgoing.put(message, transaction)

        self._store.transact(decide)

    def _joined(self, group: list[OutgoingMessage]) -> OutgoingMessage:
        return OutgoingMessage(
            key=stable_key("together", *(each.key for each in group)),
            channel=group[0].channel,
            to=group[0].to,
            subject=self._settings.translate("waits.together", count=len(group)),
            body="\n\n---\n\n".join(f"**{escape_markdown(each.subject)}**\n\n{each.body}" for each in group),
            created=group[0].created,
            exposed=any(each.exposed for each in group),
            reports_unsent=any(each.reports_unsent for each in group),
        )


def _length(message: OutgoingMessage) -> int:
    return len(message.body) + 2 * len(message.subject) + 20
