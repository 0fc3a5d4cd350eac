"""Channels, threads, the outbox and approvals."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from agent.core.outgoing import OutgoingMessage
from agent.messaging.approvals import Approvals
from agent.messaging.notifier import Notifier
from agent.messaging.threads import History
from agent.store.table import Table
from agent.wiring.mailboxes import MailboxParts

if TYPE_CHECKING:
    from agent.messaging.outbox import Outbox


class MessagingParts(MailboxParts):
    @cached_property
    def outgoing(self) -> Table[OutgoingMessage]:
        return Table(self.store, "letter", OutgoingMessage)

    @cached_property
    def histories(self) -> Table[History]:
        return Table(self.store, "thread", History)

    @cached_property
    def approvals(self) -> Approvals:
        return Approvals(self.store, self.outgoing, self.settings)

    @cached_property
    def notifier(self) -> Notifier:
        return Notifier(self.outgoing, self.settings, self.redact, self.enqueue, self.clock)

    @cached_property
    def outbox(self) -> Outbox:
        from agent.messaging.outbox import Outbox

        return Outbox(self.store, self.outgoing, self.histories, self.mailbox, self.settings)
