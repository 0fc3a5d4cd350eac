"""IMAP and SMTP as Morrow's mailbox."""

from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from agent.channels.imap.connection import ImapConnection
from agent.channels.imap.index import MailIndex
from agent.channels.imap.reader import LOOKED_THROUGH, ImapReader
from agent.channels.imap.sender import SmtpSender
from agent.channels.imap.server import Server
from agent.core.channel import Fate, Sent
from agent.core.settings.mail import MailServers
from agent.store.connection import Store
from agent.store.flags import Flags
from agent.text.catalog import Reason, reason

NEARLY_FULL = 0.95
_FOREVER = timedelta(days=3650)


class ImapMailbox(ImapReader):
    """`warn` tells the owner of trouble that stops no call, such as a mailbox that is filling up.

    `read_up_to` is when Morrow last had a run for all of its mail, on whichever mailbox it used then.
    """

    def __init__(
        self,
        settings: MailServers,
        store: Store,
        warn: Callable[[Reason], None],
        read_up_to: Callable[[], datetime | None] = lambda: None,
    ) -> None:
        super().__init__(ImapConnection(Server.at(settings.imap_url, settings)), MailIndex(Flags(store)))
        self._address = settings.address
        self._warn = warn
        self._flags = Flags(store)
        self._read_up_to = read_up_to
        self._account = f"{settings.login} at {urlsplit(settings.imap_url).hostname}"
        smtp = Server.at(settings.smtp_url, settings)
        self._sender = SmtpSender(settings.address, smtp, self._connection, store, self._index, warn)

    def address(self) -> str:
        return self._address

    def unhandled(self, since: datetime, limit: int, sender: str = "") -> list[str]:
        if self._flags.value("imap:account") != self._account:
            self._pass_over_history(since)
            self._flags.set("imap:account", self._account, _FOREVER)
        return super().unhandled(since, limit, sender)

    def _pass_over_history(self, since: datetime) -> None:
        """Mail that was copied from the last mailbox, or is the same account's by another protocol, has no marks."""
        if moved := self._read_up_to():
            after = moved + timedelta(seconds=1)
            if older := list(self._unhandled_anywhere(since) - self._unhandled_anywhere(after)):
                self._warn(reason("mailbox.passed_over", count=len(older), address=self._address))
                self.mark(older, "handled")

    def _unhandled_anywhere(self, since: datetime) -> set[str]:
        return {*super().unhandled(since, LOOKED_THROUGH), *self._outside_inbox(since, [], LOOKED_THROUGH)}

    def prepare(self, content: bytes, thread_id: str = "") -> str:
        return self._sender.prepare(content, thread_id)

    def send(self, ticket: str) -> Sent | None:
        return self._sender.send(ticket)

    def fate(self, ticket: str, key: str, since: datetime) -> Fate:
        return self._sender.fate(ticket)

    def discard(self, ticket: str) -> None:
        self._sender.discard(ticket)

    def tidy(self, keep: Collection[str]) -> None:
        self._sender.tidy(keep)
        # A full mailbox bounces new mail, which from here looks like a quiet day.
        if share_used(self._connection) >= NEARLY_FULL:
            self._warn(reason("mailbox.full"))


def share_used(connection: ImapConnection) -> float:
    """Of the tightest quota, or 0 when the server names none."""
    with connection.session() as client:
        quotas = client.get_quota() if client.has_capability("QUOTA") else []
    return max((quota.usage / quota.limit for quota in quotas if quota.limit), default=0)
