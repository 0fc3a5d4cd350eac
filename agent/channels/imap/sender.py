"""Sends a mail at most once, and files it in Sent once. SMTP takes no idempotency key, so a record comes first."""

import re
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime, timedelta
from email.utils import format_datetime
from typing import Literal

from imapclient import IMAPClient
from pydantic import BaseModel

from agent.channels.imap.connection import ImapConnection, MailboxFull
from agent.channels.imap.folder import OpenFolder
from agent.channels.imap.folders import create_folder, special_folders
from agent.channels.imap.index import MailIndex
from agent.channels.imap.server import Server
from agent.channels.imap.smtp import NotTaken, RecipientDeferred, submit
from agent.channels.mail.parse import parse_headers
from agent.core.channel import ORPHAN_AGE, Fate, Sent
from agent.core.errors import Outage, Rejected
from agent.core.log import log
from agent.store.connection import Store
from agent.store.table import Table
from agent.text.catalog import Reason, reason

DEFERRED_FOR = timedelta(days=1)  # how long a recipient's server may keep saying "later"
FILED_WITHIN = timedelta(days=7)
_COPIES_CHECKED = 20

# "sending" is written just before the data. A record that stays there is in doubt.
Step = Literal["prepared", "sending", "sent", "filed", "discarded"]


class Submission(BaseModel, frozen=True):
    key: str  # the ticket, which is the mail's Message-ID
    thread_id: str
    content: str
    created: datetime
    step: Step = "prepared"

    @property
    def is_open(self) -> bool:
        return self.step not in ("filed", "discarded")

    def at(self, step: Step) -> "Submission":
        keeps_content = step not in ("filed", "discarded")
        return self.model_copy(update={"step": step, "content": self.content if keeps_content else ""})


class SmtpSender:
    def __init__(
        self,
        address: str,
        server: Server,
        imap: ImapConnection,
        store: Store,
        index: MailIndex,
        warn: Callable[[Reason], None],
        table: str = "smtp",
    ) -> None:
        self._address = address
        self._server = server
        self._imap = imap
        self._submissions = Table(store, table, Submission)
        self._clock = store.clock
        self._index = index
        self._warn = warn

    def prepare(self, content: bytes, thread_id: str = "", ticket: str = "") -> str:
        """A `ticket` that has been prepared before is left as it is."""
        ticket, now = ticket or f"<{uuid.uuid4().hex}@{self._address.rpartition('@')[2]}>", self._clock()
        head = f"From: {self._address}\r\nDate: {format_datetime(now)}\r\nMessage-ID: {ticket}\r\n"
        text = head + re.sub(r"\r\n|\r|\n", "\r\n", content.decode())
        thread_id = thread_id or self._index.thread_of(ticket, ())
        self._index.add_to_thread(ticket, thread_id)
        self._submissions.add(Submission(key=ticket, thread_id=thread_id, content=text, created=now))
        return ticket

    def send(self, ticket: str) -> Sent | None:
        submission = self._submissions.get(ticket)
        if submission is None or submission.step != "prepared":
            return None
        # Redis may have come back older than the last send. While IMAP is down, mail must still be able to go.
        with suppress(Outage):
            if self._is_filed(ticket):
                self._move(ticket, "prepared", "filed")
                return Sent(ticket, submission.thread_id)
        if not self._submit(submission):
            return None
        self._move(ticket, "sending", "sent")
        self._file(submission)
        return Sent(ticket, submission.thread_id)

    def fate(self, ticket: str) -> Fate:
        submission = self._submissions.get(ticket)
        if submission is None or submission.step in ("sending", "discarded"):
            # Some providers file what they send, which settles the doubt.
            return Sent(ticket, self._index.thread_of(ticket, ())) if self._is_filed(ticket) else "unknown"
        if submission.step == "prepared":
            return "unsent"
        if submission.step == "sent":
            self._file(submission)
        return Sent(ticket, submission.thread_id)

    def discard(self, ticket: str) -> None:
        self._move(ticket, "prepared", "discarded")

    def tidy(self, keep: Collection[str]) -> None:
        for submission in self._submissions.open():
            age = self._clock() - submission.created
            if submission.key in keep or age < ORPHAN_AGE:
                continue
            if submission.step != "sent":  # the outbox has told the owner of any doubt
                self._move(submission.key, submission.step, "discarded")
            elif not self._file(submission) and age > FILED_WITHIN:
                self._warn(reason("mailbox.not_filed"))
                self._move(submission.key, "sent", "filed")

    def _submit(self, submission: Submission) -> bool:
        ticket, content = submission.key, submission.content.encode()
        head, claimed = parse_headers(content), False

        def claim() -> bool:
            nonlocal claimed
            claimed = self._move(ticket, "prepared", "sending")
            return claimed

        try:
            return submit(self._server, self._address, (*head.to, *head.cc), content, claim)
        except RecipientDeferred as error:
            if self._clock() - submission.created > DEFERRED_FOR:
                raise Rejected(str(error)) from None
            return False
        except (NotTaken, Rejected):
            if claimed:
                self._move(ticket, "sending", "prepared")
            raise

    def _move(self, ticket: str, before: Step, after: Step) -> bool:
        return bool(
            self._submissions.update(ticket, lambda each: each.at(after), when=lambda each: each.step == before)
        )

    def _file(self, submission: Submission) -> bool:
        """The mail has gone, so a failure here is not the send's. `tidy` tries again."""
        try:
            with self._imap.session() as client:
                name = special_folders(client).get("sent") or create_folder(client, "Sent")
                # Gmail files what it sends, but not always at once.
                if not (client.has_capability("X-GM-EXT-1") or _holds(client, name, submission.key)):
                    client.append(name, submission.content.encode(), ["\\Seen"], self._clock())
        except Outage as error:
            log.warning("a sent mail is not filed in Sent yet", error=str(error))
            if isinstance(error, MailboxFull):
                self._warn(reason("mailbox.full"))
            return False
        return self._move(submission.key, "sent", "filed")

    def _is_filed(self, ticket: str) -> bool:
        with self._imap.session() as client:
            name = special_folders(client).get("sent")
            return bool(name and ticket.startswith("<") and _holds(client, name, ticket))


def _holds(client: IMAPClient, name: str, message_id: str) -> bool:
    """Some servers answer any search with all of their mail, so the hits are read."""
    folder = OpenFolder(client, name)
    hits = folder.search(["HEADER", "Message-ID", message_id])[:_COPIES_CHECKED]
    return any(each.message_id_header == message_id for each in folder.summaries(hits))
