"""The owner's own mailboxes."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from agent.messaging.held import HeldAction
from agent.wiring.messaging import MessagingParts

if TYPE_CHECKING:
    from agent.core.channel import StoredFile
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
            from agent.inboxes.sending import ticket_of

            self.owner_mail.tidy([ticket_of(each) for each in self._held_owner_mail()])

    def owner_mail_attachments(self) -> list[StoredFile]:
        """Of the mail in the owner's name that is held, or approved and not yet sent."""
        if not self.has_inbox:
            return []
        from agent.inboxes.letters import Letter

        return [file for each in self._held_owner_mail() for file in Letter.model_validate(each.payload).attachments]

    def _held_owner_mail(self) -> list[HeldAction]:
        from agent.inboxes.sending import KIND

        actions = (approval.action for approval in self.approvals.table.open())
        return [each for each in actions if isinstance(each, HeldAction) and each.kind == KIND]
