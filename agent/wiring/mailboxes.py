"""The mailbox that the settings name."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from agent.core.mailbox import Mailbox
from agent.wiring.knowledge import KnowledgeParts

if TYPE_CHECKING:
    from agent.google.session import GoogleSession


class MailboxParts(KnowledgeParts):
    @cached_property
    def google(self) -> GoogleSession:
        from agent.google.session import GoogleSession

        return GoogleSession(self.settings)

    @cached_property
    def mailbox(self) -> Mailbox:
        from agent.channels.gmail.mailbox import Gmail

        return Gmail(self.google)

    def own_address(self) -> str:
        return self.state.read().address or self.state.change(address=self.mailbox.address().lower()).address
