"""Send a mail as the owner once they have approved it: at most once, with one copy in their Sent."""

from collections.abc import Callable, Collection

from agent.channels.imap.index import MailIndex
from agent.channels.imap.sender import SmtpSender
from agent.channels.imap.server import Server
from agent.core.channel import Attachment, StoredFile
from agent.core.errors import InputError, Outage
from agent.inboxes.inbox import Inbox, Inboxes
from agent.inboxes.letters import Letter
from agent.messaging.held import HeldAction, InDoubt
from agent.store.accounts import AccountVitals
from agent.store.connection import Store
from agent.store.flags import Flags
from agent.text.catalog import Reason, reason

KIND = "owner mail"


def ticket_of(action: HeldAction) -> str:
    """Its Message-ID."""
    return f"<{action.key}@{Letter.model_validate(action.payload).sender.rpartition('@')[2]}>"


class OwnerMail:
    def __init__(
        self,
        inboxes: Inboxes,
        store: Store,
        vitals: AccountVitals,
        load_file: Callable[[StoredFile], Attachment],
        warn: Callable[[Reason], None],
    ) -> None:
        self._inboxes = inboxes
        self._store = store
        self._vitals = vitals
        self._load_file = load_file
        self._warn = warn

    def send(self, action: HeldAction) -> None:
        """Safe to repeat: the sender records the mail under its ticket before any of it leaves."""
        letter, ticket = Letter.model_validate(action.payload), ticket_of(action)
        inbox = self._inboxes.get(letter.account)
        if inbox is None or not inbox.account.smtp_url or inbox.account.own_address != letter.sender:
            raise InputError(reason("accounts.cannot_send", name=letter.account))
        sender = self._sender(inbox)
        sender.prepare(letter.content(self._load_file), ticket=ticket)
        with self._vitals.using(inbox.name, "smtp"):
            sent = sender.send(ticket)
        fate = sent or sender.fate(ticket)
        if fate == "unknown":
            raise InDoubt
        if fate == "unsent":
            raise Outage("SMTP", "a recipient's server cannot take the mail now")

    def tidy(self, keep: Collection[str]) -> None:
        """File the copies that could not be filed when their mail went."""
        for inbox in self._inboxes.values():
            if inbox.account.smtp_url:
                self._sender(inbox).tidy(keep)

    def _sender(self, inbox: Inbox) -> SmtpSender:
        account, unfiled = inbox.account, reason("accounts.not_filed", name=inbox.name)
        return SmtpSender(
            account.own_address,
            Server.at(account.smtp_url, account),
            inbox.connection,
            self._store,
            MailIndex(Flags(self._store)),
            lambda cause: self._warn(unfiled),
            table=f"smtp-as:{inbox.name}",
        )
