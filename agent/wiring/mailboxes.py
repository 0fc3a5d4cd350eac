"""The mailbox that the settings name."""

from __future__ import annotations

from datetime import timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING

from agent.core.errors import InputError
from agent.core.mailbox import Mailbox
from agent.text.catalog import Reason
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
        if servers := self.settings.mailbox:
            from agent.channels.imap.mailbox import ImapMailbox

            read_up_to = partial(self.flags.value_as_time, "inbox:cleared")
            return ImapMailbox(servers, self.store, self._warn_once_a_day, read_up_to)
        if not self.settings.has_mail:
            raise InputError("No mailbox is set. Add a [mailbox] section to morrow.toml.")
        from agent.channels.gmail.mailbox import Gmail

        return Gmail(self.google, self.clock, self.settings.owner.emails)

    @cached_property
    def mail_filter(self) -> MailFilter:
        from agent.channels.mail.dmarc import GMAIL
        from agent.channels.mail.domains import Dns
        from agent.channels.mail.filter import MailFilter
        from agent.channels.mail.sender import SenderCheck

        servers, dns = self.settings.mailbox, Dns(self.settings.mail.nameservers)
        authserv_ids = servers.authserv_ids if servers else [GMAIL]
        check = SenderCheck(self.mailbox, authserv_ids, dns, self.flags, dmarc_suffices=not servers).check
        if self.settings.calendar_kind != "google":
            return MailFilter(self.settings, self.own_address, check)
        from agent.channels.gmail.calendar_mail import calendar_hint

        return MailFilter(
            self.settings, self.own_address, check, partial(calendar_hint, self.settings.google.calendar_id)
        )

    def own_address(self) -> str:
        """Morrow's mail address. Gmail is asked only once."""
        if self.settings.mailbox:
            return self.settings.mailbox.address
        return self.state.read().address or self.state.remember_address(self.mailbox.address())

    def _warn_once_a_day(self, warning: Reason) -> None:
        self.notices.tell(warning.code, self.settings.translate(warning), quiet_for=timedelta(days=1))
