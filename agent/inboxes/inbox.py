"""One of the owner's mailboxes, and the set of them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from agent.channels.imap.connection import ImapConnection
from agent.channels.imap.server import Server
from agent.channels.mail.addresses import same_mailbox
from agent.channels.mail.filter import is_allowed, is_automatic, is_from_list
from agent.core.errors import InputError
from agent.core.settings import Settings
from agent.inboxes import search
from agent.inboxes.folder import Head
from agent.inboxes.session import Locator, Session
from agent.store.accounts import AccountVitals
from agent.store.connection import Store, Transaction
from agent.store.table import Table


class Inbox:
    def __init__(self, name: str, settings: Settings, vitals: AccountVitals) -> None:
        self.name = name
        self.account = settings.accounts[name]
        self.connection = ImapConnection(Server.at(self.account.imap_url, self.account))
        self._vitals = vitals

    @contextmanager
    def session(self) -> Iterator[Session]:
        """Raises Outage while the account is down, and health then says so."""
        with self._vitals.using(self.name, "imap"), self.connection.session() as client:
            yield Session(client, self.name)

    def recipients_named(self, words: str) -> list[tuple[str, str]]:
        with self.session() as session:
            return search.recipients_named(session, words)


class Inboxes(Mapping[str, Inbox]):
    """By the account's name."""

    def __init__(self, settings: Settings, store: Store, vitals: AccountVitals) -> None:
        self._settings = settings
        self._store = store
        self._locators = Table(store, "inbox-mail", Locator)
        self._inboxes = {
            name: Inbox(name, settings, vitals) for name, each in settings.accounts.items() if each.imap_url
        }

    def __getitem__(self, name: str) -> Inbox:
        return self._inboxes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._inboxes)

    def __len__(self) -> int:
        return len(self._inboxes)

    def called(self, name: str) -> list[Inbox]:
        """By name or address. With neither, all of them."""
        wanted = name.strip().lower()
        found = [each for each in self.values() if wanted in ("", each.name, each.account.own_address)]
        if not found:
            known = f"The owner's are: {', '.join(self)}." if self else "Add one with `morrow connect account`."
            raise InputError(f"There is no inbox {name[:40]!r}. {known}" if wanted else f"There is no inbox. {known}")
        return found

    def remember(self, locators: Sequence[Locator]) -> None:
        """An id can be used once it has been shown."""

        def decide(transaction: Transaction) -> None:
            for locator in locators:
                self._locators.put(locator, transaction)

        self._store.transact(decide)

    def locator(self, mail_id: str) -> Locator:
        locator = self._locators.get(mail_id.strip().lower().removeprefix("id ").rstrip(",")[:40])
        if locator is None or locator.account not in self:
            raise InputError(f"No mail has the id {mail_id[:40]!r}. search_inbox gives ids.")
        return locator

    @contextmanager
    def opened(self, mail_id: str) -> Iterator[tuple[Session, Head]]:
        locator = self.locator(mail_id)
        with self[locator.account].session() as session:
            head = session.locate(locator)
            if head is None:
                raise InputError("That mail has been moved or deleted. Search for it again.")
            yield session, head

    def is_automatic(self, head: Head) -> bool:
        """From a list or a robot, and not from a sender in `mail.allow`."""
        mail = head.mail
        return (is_automatic(mail) or is_from_list(mail)) and not is_allowed(mail.sender, self._settings.mail.allow)

    def is_owners(self, address: str) -> bool:
        own = (*self._settings.owner.emails, *(account.own_address for account in self._settings.accounts.values()))
        return any(same_mailbox(address, each) for each in own)
