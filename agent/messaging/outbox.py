"""Deliver each queued message once. Every step is recorded before the next, and a send in doubt is never repeated."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from agent.core.channel import BROWSER, OWNER_ADDRESS, Channel, Failure, Fate, OutgoingMessage, Sent, thread_key
from agent.core.errors import InputError, Outage, Rejected
from agent.core.log import log_and_continue
from agent.core.settings import Settings
from agent.messaging.channels import Channels
from agent.messaging.quiet_hours import QuietHours
from agent.messaging.threads import Threads, Turn
from agent.store.connection import Store, Transaction
from agent.store.install import LedgerPosition
from agent.store.leases import Leases
from agent.store.notices import Notices
from agent.store.table import Table
from agent.text.catalog import Reason, reason
from agent.text.strings import code_block, escape_markdown, shorten

UNSENT = "unsent:"  # begins the key of a notice about a message that was given up
_LONGEST_DELIVERY = timedelta(minutes=3)
_TICKS_TO_FIND = 3  # a service may list a sent message a little late
_LONGEST_QUOTE = 100_000


@contextmanager
def _refusal_is_final() -> Iterator[None]:
    """Only around calls on the message itself. A refused look at its event or its fate says nothing about it."""
    try:
        yield
    except Rejected as refusal:
        raise InputError(reason("messaging.refused", why=str(refusal))) from refusal


class Outbox:
    def __init__(
        self,
        store: Store,
        outgoing: Table[OutgoingMessage],
        threads: Threads,
        channels: Channels,
        settings: Settings,
        position: LedgerPosition,
        quiet_hours: QuietHours,
    ) -> None:
        self._store = store
        self._outgoing = outgoing
        self._threads = threads
        self._channels = channels
        self._settings = settings
        self._position = position
        self._leases = Leases(store, settings.lease)
        self._notices = Notices(store)
        self._quiet_hours = quiet_hours

    def queued(self, channel: str) -> list[OutgoingMessage]:
        return [message for message in self._outgoing.open() if message.channel == channel]

    def send(self, message: OutgoingMessage) -> OutgoingMessage | None:
        """Queue a message, once for its key, and try to deliver it now."""
        self._outgoing.add(message)
        try:
            return self.deliver(message.key)
        except (Outage, Rejected):
            return None  # it stays queued, and health reports an outbox that is stuck

    def send_or_drop(self, message: OutgoingMessage) -> bool:
        """For an alert, which would be stale after an outage. False if it was dropped; it may then be sent again."""
        self._outgoing.add(message.urgent())
        self._outgoing.update(message.key, OutgoingMessage.requeue, lambda each: each.state == "dropped")
        try:
            self.deliver(message.key)
        except Outage:
            return not self._outgoing.update(
                message.key,
                lambda each: each.give_up("dropped", reason("messaging.channel_down")),
                lambda each: each.is_open and not each.draft_id,
            )
        return True

    def deliver(
        self, key: str, still_wanted: Callable[[OutgoingMessage], bool] = lambda message: True
    ) -> OutgoingMessage | None:
        """Take a queued message as far as it will go. An error leaves it queued, to be taken up at the same step."""
        with self._leases.held(f"letter:{key}", _LONGEST_DELIVERY) as mine:
            message = self._outgoing.get(key)
            if mine and message and message.is_open and not self._quiet_hours.defer(message):
                try:
                    self._advance(self._channels[message.channel], message, still_wanted)
                except InputError as error:
                    self._give_up(message, "refused", error.reason)
        return self._outgoing.get(key)

    def replace_unsent(self, message: OutgoingMessage, other: OutgoingMessage) -> bool:
        """Put `other` in its place, unless it may have left or has moved on since it was read."""
        with self._leases.held(f"letter:{message.key}", _LONGEST_DELIVERY) as mine:
            try:
                if not mine or (message.tried and self._channels[message.channel].fate(message) != "unsent"):
                    return False
            except Outage:
                return False
            return self._outgoing.update(message.key, lambda each: other, lambda each: each == message) is not None

    def tidy(self) -> None:
        """Remove the drafts that a crash left behind before they were recorded."""
        for name in self._channels.names:
            with log_and_continue("removing stray drafts", channel=name):  # they do no harm until the next time
                self._channels[name].tidy({message.draft_id for message in self.queued(name)})

    def _advance(
        self, channel: Channel, message: OutgoingMessage, still_wanted: Callable[[OutgoingMessage], bool]
    ) -> None:
        if message.tried:
            if (fate := channel.fate(message)) != "unsent":
                return self._conclude(message, fate)
            if self._store.clock() < message.tried + self._settings.retry / 2:
                return None  # the service may still be working on the last try
        if not still_wanted(message):
            return self._give_up(message, "dropped", reason("messaging.task_changed"))
        if not message.draft_id:
            self._prepare(channel, message)
        current = self._outgoing.update(message.key, lambda each: each.begin_send(self._store.clock()))
        if current is None:
            return None
        self._position.advance()  # a Redis that loses the record of this send is then noticed
        with _refusal_is_final():
            sent = channel.send(current.draft_id)
        self._conclude(current, sent or channel.fate(current))
        return self._position.advance()

    def _prepare(self, channel: Channel, message: OutgoingMessage) -> None:
        with _refusal_is_final():
            draft_id = channel.prepare(message)
        # Only the first draft to be recorded is ever sent, whoever holds the lease by now.
        recorded = self._outgoing.update(
            message.key,
            lambda each: each.with_draft(draft_id),
            lambda each: each.is_open and each.draft_id in ("", draft_id),
        )
        if not recorded:
            channel.discard(draft_id)

    def _conclude(self, message: OutgoingMessage, fate: Fate) -> None:
        patience = _TICKS_TO_FIND * self._settings.tick
        if isinstance(fate, Sent):
            self._record(message, fate)
        elif fate == "unknown" and message.tried and message.tried < self._store.clock() - patience:
            self._give_up(message, "unknown", reason("messaging.no_confirmation"))

    def _record(self, message: OutgoingMessage, sent: Sent) -> None:
        text = "\n".join([message.body, *(f"[Attached: {file.name}]" for file in message.attachments)])
        turn = Turn(
            id=sent.id,
            author="morrow",
            address=", ".join(message.to),
            at=self._store.clock(),
            text=message.retold or text,
            as_sent=text if message.retold else "",
            exposed=message.exposed and not message.retold,
            task=message.task,
            key=message.key,
            run=message.run_id,
        )
        key = thread_key(message.channel, sent.thread_id)
        outside = not all(self._channels.is_owner(message.channel, address) for address in message.to)

        def decide(transaction: Transaction) -> None:
            self._outgoing.put(message.mark_sent(), transaction)
            self._threads.add_within(transaction, key, turn, wrote_outside=outside, approval=message.approval)

        self._store.transact(decide)

    def _give_up(self, message: OutgoingMessage, state: Failure, cause: Reason) -> None:
        translate, key = self._settings.translate, UNSENT + message.key
        fate = reason("messaging.in_doubt" if state == "unknown" else "messaging.not_sent")
        why = translate(cause).rstrip(".。")
        opening = translate(
            "messaging.unsent_notice",
            subject=escape_markdown(message.subject),
            to=escape_markdown(", ".join(message.to)),
            fate=fate,
            why=escape_markdown(why),
        )
        self._report(key, f"{opening}\n\n{code_block(shorten(message.body, _LONGEST_QUOTE))}", message)
        if state != "dropped":  # the channel may be the very thing that is broken
            body = translate("messaging.unsent_alert", fate=fate, why=why)
            self._notices.alert(key, translate("messaging.unsent_title"), body)
        closed = self._outgoing.update(message.key, lambda each: each.give_up(state, cause))
        if closed and closed.draft_id and state != "unknown" and closed.channel in self._channels.names:
            self._channels[closed.channel].discard(closed.draft_id)

    def _report(self, key: str, text: str, failed: OutgoingMessage) -> None:
        """When such a report fails too, the next goes to the browser, so that reports cannot chain for ever."""
        if not failed.reports_unsent:
            self._notices.tell(key, text, exposed=failed.exposed)
        elif failed.channel != BROWSER:
            report = OutgoingMessage(
                key=key,
                channel=BROWSER,
                to=(OWNER_ADDRESS,),
                subject=self._settings.translate("messaging.unsent_title"),
                body=text,
                created=self._store.clock(),
                exposed=failed.exposed,
                reports_unsent=True,
            )
            self._outgoing.add(report)
