"""Channels, threads, the outbox and approvals."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

from agent.channels.browser.channel import BrowserChannel
from agent.core.channel import BROWSER, MAIL, Channel, OutgoingMessage
from agent.messaging.allowed import AllowedAddresses
from agent.messaging.approvals import Approvals
from agent.messaging.channels import Channels
from agent.messaging.conversation import ActivityReader, Conversation
from agent.messaging.fallback import Fallback
from agent.messaging.limits import SendLimits
from agent.messaging.notifier import Notifier
from agent.messaging.outbox import Outbox
from agent.messaging.owner_words import OwnerWords
from agent.messaging.quiet_hours import QuietHours
from agent.messaging.threads import Threads
from agent.messaging.waits import Waits
from agent.policy.admission import Capacity
from agent.store.files import FileStore
from agent.store.messages import MessageStore
from agent.store.table import Table
from agent.wiring.messengers import MessengerParts

if TYPE_CHECKING:
    from collections.abc import Callable


class MessagingParts(MessengerParts):
    @cached_property
    def channels(self) -> Channels:
        """A channel that is listed here, and in ALL_CHANNELS, gets its steps of the tick and its line in health."""
        openers: dict[str, Callable[[], Channel]] = {MAIL: lambda: self.mail_channel} if self.settings.has_mail else {}
        openers[BROWSER] = lambda: BrowserChannel(self.message_store(BROWSER), self.files, self.clock)
        for name in self.settings.messengers:
            openers[name] = partial(self._open_messenger, name)
        return Channels(openers, self.settings.owner_channel, self.settings.owner.emails)

    @cached_property
    def files(self) -> FileStore:
        return FileStore(self.settings.home)

    def _open_messenger(self, name: str) -> Channel:
        return self._messenger_channel(name, self.approvals, self.files)

    def message_store(self, channel: str) -> MessageStore:
        return MessageStore(self.settings.home, channel)

    @cached_property
    def conversation(self) -> Conversation:
        return Conversation(self.message_store(BROWSER), self.files, self.enqueue, self.clock)

    @cached_property
    def activity(self) -> ActivityReader:
        store = self.message_store(BROWSER)
        return ActivityReader(store, self.ledger, self.progress, self.outgoing, self.capacity, self.settings)

    def capacity(self) -> Capacity:
        on_hold = self.vitals.holding_off("model") is not None
        return Capacity(self.clock(), self.slots, self.leases.live(), self.pause.is_on(), on_hold)

    @cached_property
    def mail_channel(self) -> Channel:
        from agent.channels.mail.channel import MailChannel

        return MailChannel(
            self.mailbox, self.mail_filter, self.message_store(MAIL), self.files, self.settings.owner.emails
        )

    @cached_property
    def outgoing(self) -> Table[OutgoingMessage]:
        return Table(self.store, "letter", OutgoingMessage)

    @cached_property
    def threads(self) -> Threads:
        return Threads(self.store)

    @cached_property
    def owner_words(self) -> OwnerWords:
        return OwnerWords(self.store, self.threads)

    @cached_property
    def waits(self) -> Waits:
        return Waits(self.store, self.ledger, self.enqueue)

    @cached_property
    def quiet_hours(self) -> QuietHours:
        return QuietHours(self.store, self.outgoing, self.state, self.settings)

    @cached_property
    def limits(self) -> SendLimits:
        return SendLimits(self.flags, self.channels, self.settings, self.clock)

    @cached_property
    def notifier(self) -> Notifier:
        return Notifier(self.outgoing, self.channels, self.redact, self.enqueue, self.clock)

    @cached_property
    def approvals(self) -> Approvals:
        allowed = AllowedAddresses(self.state, self.settings.mail.trusted)
        return Approvals(self.store, self.outgoing, self.notifier, allowed, self.settings, self.enqueue)

    @cached_property
    def outbox(self) -> Outbox:
        return Outbox(
            self.store, self.outgoing, self.threads, self.channels, self.settings, self.position, self.quiet_hours
        )

    @cached_property
    def fallback(self) -> Fallback:
        return Fallback(self.channels, self.outbox, self.outgoing, self.vitals, self.settings, self.clock)
