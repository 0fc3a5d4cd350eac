"""What a remote server can tell an install: which install holds the account, and what time it is."""

import re
import secrets
import socket
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Protocol

FOLDER_PREFIX = "morrow-install-"  # a mailbox keeps the name in that of a label or folder
_LINE = re.compile(r"Morrow install: ([a-z0-9-]{1,64})")


@dataclass(frozen=True)
class ServerView:
    install: str  # empty when none is recorded
    time: datetime | None = None


class SharedServer(Protocol):
    """A calendar or mailbox that a second install could use too. Any call may raise Outage or Rejected."""

    def view(self) -> ServerView: ...

    def last_view(self) -> ServerView | None:
        """What came with the latest listing of events, if anything did. It makes no call."""

    def record_install(self, name: str) -> None: ...


def new_install_name() -> str:
    """The host's name and a random part, in characters that any label or folder may hold."""
    host = re.sub(r"[^a-z0-9]+", "-", socket.gethostname().lower()).strip("-")[:40]
    return f"{host or 'host'}-{secrets.token_hex(6)}"


def host_of(install: str) -> str:
    return install.rpartition("-")[0] or install


def calendar_view(description: str, date_header: str) -> ServerView:
    """A calendar keeps the install's name as a line of its description."""
    line = _LINE.search(description)
    return ServerView(line[1] if line else "", server_time(date_header))


def server_time(date_header: str) -> datetime | None:
    try:
        time = parsedate_to_datetime(date_header)
    except (ValueError, OverflowError):  # a server need not send the header, and the clock is then unchecked
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def describe_install(description: str, name: str) -> str:
    """The description with this install's line in place of any other. The owner's own text stays."""
    return f"{_LINE.sub('', description).strip()}\n\nMorrow install: {name}".lstrip()
