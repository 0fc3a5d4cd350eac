"""The owner's own mailboxes."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from agent.messaging.held import HeldAction
from agent.wiring.messaging import MessagingParts

if TYPE_CHECKING:
    from agent.core.run import Run
    from agent.inboxes.changes import ChangeLog
    from agent.inboxes.inbox import Inboxes
    from agent.inboxes.sending import OwnerMail
    from agent.inboxes.undo import Undone


class InboxParts(MessagingParts):
    @property
    def has_inbox(self) -> bool:
        return any(account.imap_url for account in self.settings.accounts.values())

    @cached_property
    def inboxes(self) -> Inboxes:
        from agent.inboxes.inbox import Inboxes

        return Inboxes(self.settings, self.store, self.account_vitals)

    @cached_property
    def inbox_changes(self) -> ChangeLog:
        from agent.inboxes.changes import ChangeLog

        return ChangeLog(self.store)

    @cached_property
    def owner_mail(self) -> OwnerMail:
        from agent.inboxes.sending import OwnerMail

        return OwnerMail(self.inboxes, self.store, self.account_vitals, self.files.load, self._warn_once_a_day)

    def undo_inbox_changes(self, run: Run) -> Undone:
        from agent.inboxes.undo import undo

        return undo(self.ledger.latest(run), self.inbox_changes, self.inboxes)

    def tidy_owner_mail(self) -> None:
        if self.has_inbox:
            from agent.inboxes.sending import KIND, ticket_of

            actions = (approval.action for approval in self.approvals.table.open())
            self.owner_mail.tidy(
                [ticket_of(each) for each in actions if isinstance(each, HeldAction) and each.kind == KIND]
            )
