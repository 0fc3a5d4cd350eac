"""How to reach a mail server safely, and what to say when that fails."""

import socket
import ssl
from dataclasses import dataclass, field
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from agent.core.errors import Outage, SignedOut
from agent.core.settings.accounts import Account
from agent.core.settings.mail import MailServers
from agent.text.catalog import reason

_PORTS = {"imaps": 993, "imap": 143, "smtps": 465, "smtp": 587}


@dataclass(frozen=True)
class Server:
    protocol: str  # "IMAP" or "SMTP"
    host: str
    port: int
    security: Literal["tls", "starttls", "none"]
    username: str
    password: str = field(repr=False)
    timeout: float = 20
    ca_file: str = ""

    @classmethod
    def at(cls, url: str, settings: MailServers | Account) -> "Server":
        parts = urlsplit(url)
        host = parts.hostname or ""
        return cls(
            protocol=parts.scheme[:4].upper(),
            host=host,
            port=parts.port or _PORTS[parts.scheme],
            security="tls" if parts.scheme.endswith("s") else "none" if _is_loopback(host) else "starttls",
            username=settings.login,
            password=settings.password,
            timeout=settings.timeout_seconds,
            ca_file=settings.ca_file,
        )

    def tls_context(self) -> ssl.SSLContext:
        """Must be passed everywhere: with none, smtplib and imaplib accept any certificate."""
        try:
            return _verifying_context(self.ca_file)
        except OSError:
            raise self.outage(f"{self.ca_file} is not a readable PEM file", "mailbox.fix_ca_file") from None

    def outage(self, detail: str, fix: str = "") -> Outage:
        return Outage(self.protocol, detail, fix=reason(fix, setting=self._setting) if fix else None)

    def unreachable(self, error: Exception) -> Outage:
        place = f"{self.host}:{self.port}"
        if isinstance(error, ssl.SSLCertVerificationError):
            detail = f"the certificate of {place} is not trusted ({error.verify_message.rstrip('.')})"
            return self.outage(detail, "mailbox.fix_certificate")
        if isinstance(error, ssl.SSLError):
            return self.outage(f"no TLS connection could be made to {place} ({error.reason})", "mailbox.fix_url")
        if isinstance(error, socket.gaierror):
            return self.outage(f"the name {self.host} cannot be looked up", "mailbox.fix_url")
        if isinstance(error, ConnectionRefusedError):
            return self.outage(f"{place} refuses the connection", "mailbox.fix_url")
        if isinstance(error, TimeoutError):
            return self.outage(f"{place} did not answer within {self.timeout:g} seconds", "mailbox.fix_url")
        return self.outage(f"the connection to {place} was lost ({type(error).__name__})")

    def lacks_starttls(self) -> Outage:
        return self.outage(f"{self.host} offers no STARTTLS, so the password was not sent", "mailbox.fix_url")

    def wrong_password(self) -> SignedOut:
        detail = f"{self.host} does not accept the user name or password"
        return SignedOut(self.protocol, detail, account="mailbox", fix=reason("mailbox.fix_password"))

    @property
    def _setting(self) -> str:
        return f"{self.protocol.lower()}_url"


@cache  # loading the system's certificates takes tens of milliseconds
def _verifying_context(ca_file: str) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=Path(ca_file).expanduser() if ca_file else None)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
