import os
from datetime import UTC, datetime, timedelta

import pytest

from agent.channels.imap.mailbox import ImapMailbox
from agent.core.settings.mail import MailServers
from agent.store.connection import Store
from tests.support.dns_server import DnsServer
from tests.support.mail_servers import DOVECOT, Dovecot, MailAccount


class Clock:
    def __init__(self):
        self.now = datetime.now(UTC).replace(microsecond=0) - timedelta(days=10)

    def __call__(self):
        return self.now

    def skip(self, **span):
        self.now += timedelta(**span)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="session")
def dovecot():
    if not (DOVECOT or os.environ.get("STRICT")):
        pytest.skip("Dovecot is not installed")
    with Dovecot() as server:
        yield server


@pytest.fixture
def account(dovecot, clock):
    with MailAccount(dovecot, clock) as new:
        yield new


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def connect(redis_server, clock, warnings):
    """A mailbox as a new process would make it."""

    def connect(account, **changes):
        return ImapMailbox(MailServers(**account.settings | changes), Store(redis_server.url, clock), warnings.append)

    return connect


@pytest.fixture
def imap(connect, account):
    return connect(account)


@pytest.fixture
def dns():
    with DnsServer() as server:
        yield server


@pytest.fixture
def imap_world(new_world, dovecot, dns):
    """Google Calendar with IMAP. The mailbox is `.mail`."""
    with MailAccount(dovecot, lambda: new_world.now) as new_world.mail:
        new_world.configure(mailbox=new_world.mail.settings, mail={"nameservers": dns.nameservers}).boot()
        yield new_world
