"""One open folder of the owner's. It is read in slices, so that its size does not matter."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from imapclient import IMAPClient, imap_utf7
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from agent.channels.imap.folder import body_section
from agent.channels.mail.parse import MAX_BYTES, Mail, parse_headers
from agent.core.errors import InputError

FIRST_SLICE, SLICE = 500, 5000  # mails that one SEARCH covers
_HEADS_A_COMMAND = 50
_LONGEST_HEAD = 128 * 2**10
_TEMPORARY = re.compile(r"\[(?:UNAVAILABLE|INUSE|SERVERBUG|THROTTLED)\]|try again", re.I)
_FULL = re.compile(r"quota|mailbox (?:is )?full", re.I)

Criteria = Sequence[object]


class Refused(InputError):
    """The server works, but will not do this. Waiting would not help."""


@contextmanager
def refusable(what: str) -> Iterator[None]:
    """For commands that carry a model's words. The server's own may quote a mail, so they are not passed on."""
    try:
        yield
    except IMAPClientError as error:
        if isinstance(error, IMAPClientAbortError) or _TEMPORARY.search(str(error)):
            raise
        cause = ": the mailbox is full" if _FULL.search(str(error)) else ""
        raise Refused(f"The mail server refused to {what}{cause}.") from None


@dataclass(frozen=True)
class Head:
    """A mail without its body."""

    id: str  # a hash of its account, size and headers, which survives a move
    folder: str
    uid: int
    size: int
    received: datetime
    flags: frozenset[str]
    labels: frozenset[str]  # Gmail's
    gmail_id: int
    gmail_thread: int
    mail: Mail

    def has(self, flag_or_label: str) -> bool:
        return flag_or_label.lower() in {each.lower() for each in self.flags | self.labels}


class Folder:
    """Usable until the client selects another folder."""

    def __init__(self, client: IMAPClient, account: str, name: str, *, writable: bool) -> None:
        self._client = client
        self._account = account
        self.name = name
        self.writable = writable
        status = client.select_folder(name, readonly=not writable)
        self.count: int = status.get(b"EXISTS", 0)
        self.uid_validity: int = status.get(b"UIDVALIDITY", 0)
        self.keeps_keywords = b"\\*" in status.get(b"PERMANENTFLAGS", (b"\\*",))

    def search(self, criteria: Criteria) -> list[int]:
        """UIDs, newest first. Mail that another client has marked as deleted is left out."""
        charset = None if all(str(each).isascii() for each in criteria) else "UTF-8"
        with refusable("run this search"):
            return sorted(self._client.search([*criteria, "UNDELETED"], charset), reverse=True)

    def slices(self) -> Iterator[range]:
        """Positions in the folder, newest first."""
        top, size = self.count, FIRST_SLICE
        while top > 0:
            yield range(max(1, top - size + 1), top + 1)
            top, size = top - size, SLICE

    def search_in(self, positions: range, criteria: Criteria) -> list[int]:
        return self.search([f"{positions[0]}:{positions[-1]}", *criteria])

    def uid_at(self, position: int) -> int:
        """0 before the first mail."""
        return int(max(self._client.search([str(position)]), default=0)) if position > 0 else 0

    def newest_first(self, uids: Sequence[int]) -> list[int]:
        """By arrival. UIDs give only the order in which mail was put into this folder."""
        dates = self._client.fetch(uids, ["INTERNALDATE"])
        return sorted(dates, key=lambda uid: (_received(dates[uid]), uid), reverse=True)

    def heads(self, uids: Sequence[int]) -> Iterator[Head]:
        items = ["INTERNALDATE", "RFC822.SIZE", "FLAGS", f"BODY.PEEK[HEADER]<0.{_LONGEST_HEAD}>"]
        if self._client.has_capability("X-GM-EXT-1"):
            items += ["X-GM-LABELS", "X-GM-MSGID", "X-GM-THRID"]
        for first in range(0, len(uids), _HEADS_A_COMMAND):
            for uid, data in self._client.fetch(uids[first : first + _HEADS_A_COMMAND], items).items():
                yield self._head(uid, data)

    def content(self, uid: int, limit: int = MAX_BYTES + 1) -> bytes:
        """By default one byte more than can be parsed, so that a larger mail is refused as too large."""
        return body_section(self._client.fetch([uid], [f"BODY.PEEK[]<0.{limit}>"]).get(uid, {}))

    def _head(self, uid: int, data: dict[bytes, Any]) -> Head:
        headers, size = body_section(data), data.get(b"RFC822.SIZE", 0)
        return Head(
            id=hashlib.sha256(f"{self._account}\0{size}\0".encode() + headers).hexdigest()[:12],
            folder=self.name,
            uid=uid,
            size=size,
            received=_received(data),
            flags=frozenset(map(_text, data.get(b"FLAGS", ()))),
            labels=frozenset(map(_label, data.get(b"X-GM-LABELS", ()))),
            gmail_id=data.get(b"X-GM-MSGID", 0),
            gmail_thread=data.get(b"X-GM-THRID", 0),
            mail=parse_headers(headers),
        )


def header_criteria(header: str, message_id: str) -> list[str]:
    """A sender chooses the id, and may put IMAP syntax in it. So its longest plain part is searched for."""
    return ["HEADER", header, max(re.findall(r"[A-Za-z0-9.@_=+$/-]{1,200}", message_id), key=len, default="@")]


def any_of(alternatives: Sequence[Criteria]) -> list[object]:
    return ["OR"] * (len(alternatives) - 1) + [word for each in alternatives for word in each]


def _received(data: dict[bytes, Any]) -> datetime:
    received: datetime = data.get(b"INTERNALDATE") or datetime.now(UTC)  # None when the server's date is malformed
    return received.astimezone(UTC)


def _text(atom: object) -> str:
    """The library turns one that is all digits, such as the label 2027, into a number."""
    return atom.decode(errors="replace") if isinstance(atom, bytes) else str(atom)


def _label(atom: object) -> str:
    return decoded_name(_text(atom))


def decoded_name(name: str) -> str:
    try:
        return str(imap_utf7.decode(name.encode()))
    except ValueError:  # a keyword is free to hold a bare &
        return name
