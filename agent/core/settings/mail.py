"""The mailbox, and who may write to it or be written to."""

from datetime import timedelta
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from agent.core.settings.fields import (
    ADDRESS,
    Addresses,
    Count,
    Duration,
    Names,
    Seconds,
    Secret,
    Section,
    url_with_scheme,
)


def _check_address(text: str) -> str:
    if not ADDRESS.fullmatch(text.lower()):
        raise ValueError(f"{text[:80]!r} is not a mail address such as morrow@example.com")
    return text.lower()


def _check_server(url: str) -> str:
    parts = urlsplit(url)
    if not parts.hostname:
        raise ValueError("give the server's address, such as imaps://imap.example.com or smtps://smtp.example.com")
    if parts.username is not None:
        raise ValueError("give the login as username and password, not in the address")
    return url


def split_nameserver(text: str) -> tuple[str, int]:
    """The IP address and port of "9.9.9.9", "9.9.9.9:53" or "[2620:fe::fe]"."""
    parts = urlsplit(f"//{text}")
    return str(ip_address(parts.hostname or text)), parts.port or 53


def _check_nameservers(names: list[str]) -> list[str]:
    for name in names:
        split_nameserver(name)
    return names


class MailServers(Section):
    """A mailbox that is read by IMAP and sends by SMTP."""

    address: Annotated[str, AfterValidator(_check_address)]
    imap_url: Annotated[str, url_with_scheme("imaps", "imap"), AfterValidator(_check_server)]
    smtp_url: Annotated[str, url_with_scheme("smtps", "smtp"), AfterValidator(_check_server)]
    username: str = ""
    password: Secret = ""
    authserv_ids: Names = []
    ca_file: str = ""
    timeout_seconds: Seconds = 20

    @property
    def login(self) -> str:
        return self.username or self.address


class Mail(Section):
    trusted: Addresses = []
    allow: Names = []
    daily_cap: Count = 200
    thread_hourly_cap: Count = 10
    outsider_daily_cap: Annotated[int, Field(ge=0)] = 20
    approval_expires: Duration = timedelta(days=2)
    nameservers: Annotated[Names, AfterValidator(_check_nameservers)] = []
