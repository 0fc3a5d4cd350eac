"""The mailbox that the settings name."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

from agent.core.mailbox import Mailbox
from agent.wiring.knowledge import KnowledgeParts

if TYPE_CHECKING:
    from agent.channels.mail.filter import MailFilter
    from agent.google.session import GoogleSession


class MailboxParts(KnowledgeParts):
    @cached_property
    def google(self) -> GoogleSession:
        from agent.google.session import GoogleSession

        return GoogleSession(self.settings)

    @cached_property
    def mailbox(self) -> Mailbox:
        from agent.channels.gmail.mailbox import Gmail

        return Gmail(self.google, self.clock)

    @property
    def has_mailbox(self) -> bool:
        return True

    @cached_property
    def mail_filter(self) -> MailFilter:
        from agent.channels.gmail.calendar_mail import calendar_hint
        from agent.channels.mail.filter import MailFilter
        from agent.channels.mail.sender import check_sender

        hint = partial(calendar_hint, self.settings.google.calendar_id)
        return MailFilter(self.settings, self.own_address, lambda mail, raw: check_sender(mail), hint)

    def own_address(self) -> str:
        return self.state.read().address or self.state.remember_address(self.mailbox.address().lower())
