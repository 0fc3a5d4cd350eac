"""The account's mailbox, and what people do to it from outside."""

import secrets
import threading
from bisect import insort
from collections.abc import Iterable, Mapping
from datetime import datetime
from email.utils import format_datetime, parseaddr
from itertools import count

from agent.sandbox.message import Attachment, Mail, authentication_results, compose, with_headers
from agent.sandbox.wire import Clock, Refusal

CATEGORIES = tuple(f"CATEGORY_{name}" for name in ("PERSONAL", "SOCIAL", "PROMOTIONS", "UPDATES", "FORUMS"))
SYSTEM_LABELS = ("INBOX", "UNREAD", "SENT", "DRAFT", "SPAM", "TRASH", "STARRED", "IMPORTANT", *CATEGORIES)


class Gmail:
    def __init__(self, clock: Clock, owner: str, account: str) -> None:
        self.echo = False  # Each sent mail comes back to the inbox.
        self.policy_domains = ["example.com"]  # Their DMARC record also serves their subdomains.
        self.units = 0  # Quota spent so far.
        self.units_per_minute: int | None = None  # Google's is 6,000. Off, as tests live many minutes in one.
        self.lock = threading.RLock()
        self.clock, self.account, self._owner = clock, account, owner
        self.by_id: dict[str, Mail] = {}
        self.by_time: list[Mail] = []
        self.by_draft: dict[str, Mail] = {}
        self.threads: dict[str, list[Mail]] = {}
        self.label_names = {name: name for name in SYSTEM_LABELS}  # by id
        self._by_message_id: dict[str, Mail] = {}
        self._sent: list[Mail] = []
        self._ids = count(0x1A00000000000001)

    @property
    def sent(self) -> list[Mail]:
        return list(self._sent)

    @property
    def drafts(self) -> list[Mail]:
        return list(self.by_draft.values())

    def deliver(
        self,
        body: str,
        subject: str | None = None,
        sender: str | None = None,
        dmarc: str | None = "pass",
        headers: Mapping[str, str] | None = None,
        reply_to: Mail | str | None = None,
        attachments: Iterable[Attachment] = (),
        labels: Iterable[str] = (),
        html: str | None = None,
        at: datetime | None = None,
    ) -> str:
        """With no subject given it is "Hello", or in a reply "Re:" and the thread's."""
        sender, at = sender or self._owner, at or self.clock()
        parent = self.by_id[reply_to] if isinstance(reply_to, str) else reply_to
        fields = {"From": sender, "To": self.account, "Subject": "Hello", "Date": format_datetime(at)}
        fields["Message-ID"] = f"<{secrets.token_hex(12)}@mail.example.com>"
        if parent:
            fields["Subject"] = "Re: " + parent.subject.removeprefix("Re: ")
            fields["In-Reply-To"] = parent.header("Message-ID")
            fields["References"] = f"{parent.header('References')} {parent.header('Message-ID')}".strip()
        if subject is not None:
            fields["Subject"] = subject
        raw = compose({**fields, **(headers or {})}, body, html, attachments)
        raw = authentication_results(parseaddr(sender)[1], dmarc, self.policy_domains) + raw
        return self.deliver_raw(raw, labels, parent.thread_id if parent else None, at)

    def deliver_raw(
        self, raw: bytes, labels: Iterable[str] = (), thread_id: str | None = None, at: datetime | None = None
    ) -> str:
        """Put exactly these bytes in the inbox, unread."""
        with self.lock:
            label_ids = {"UNREAD", *map(self.label_id, labels)}
            mail = self._new(raw, label_ids if label_ids & {"SPAM", "TRASH"} else label_ids | {"INBOX"}, at)
            parent = self._by_message_id.get(mail.header("In-Reply-To"))
            mail.thread_id = thread_id or (parent.thread_id if parent and parent.topic == mail.topic else mail.id)
            return self._keep(mail).id

    def get(self, id: str) -> Mail:
        return self.by_id[id]

    def labels(self, id: str) -> set[str]:
        with self.lock:
            return {self.label_names[label_id] for label_id in self.by_id[id].label_ids}

    def open(self, id: str) -> None:
        with self.lock:
            self.by_id[id].label_ids.discard("UNREAD")

    def delete(self, id: str) -> None:
        """Delete a mail or a draft for good. What was sent stays in `sent`."""
        with self.lock:
            mail = self.by_draft.get(id) or self.by_id[id]
            del self.by_id[mail.id]
            self.by_time.remove(mail)
            self.threads[mail.thread_id].remove(mail)
            self.by_draft = {draft: kept for draft, kept in self.by_draft.items() if kept is not mail}

    def label_id(self, name: str) -> str:
        """The id of the label of that name, which is made if there is none."""
        id = next((id for id, known in self.label_names.items() if known == name), f"Label_{len(self.label_names)}")
        self.label_names[id] = name
        return id

    def save_draft(self, raw: bytes, thread_id: str | None) -> str:
        id = f"r{secrets.randbits(62)}"
        self.by_draft[id] = self._keep(self._outgoing(raw, thread_id, "DRAFT"))
        return id

    def send(self, raw: bytes, thread_id: str | None) -> Mail:
        mail = self._outgoing(raw, thread_id, "SENT")
        recipients = [address for name in ("To", "Cc", "Bcc") for address in mail.addresses(name)]
        if not recipients:
            raise Refusal(400, "Recipient address required", "invalidArgument")
        if not all(address.strip("@").count("@") for address in recipients):
            raise Refusal(400, "Invalid To header", "invalidArgument")
        if self.account in recipients:
            mail.label_ids |= {"INBOX", "UNREAD"}
        self._sent.append(self._keep(mail))
        if self.echo:
            self.deliver_raw(authentication_results(self.account, "pass") + mail.raw, thread_id=mail.thread_id)
        return mail

    def _outgoing(self, raw: bytes, thread_id: str | None, label: str) -> Mail:
        if thread_id and thread_id not in self.threads:
            raise Refusal(404, "Requested entity was not found.")
        forced = {"Message-ID": f"<{secrets.token_hex(12)}@mail.gmail.com>", "Date": format_datetime(self.clock())}
        if self._new(raw, set()).addresses("From") != [self.account]:
            forced["From"] = self.account
        mail = self._new(with_headers(raw, forced), {label})
        parent = self._by_message_id.get(mail.header("In-Reply-To").strip())
        cited = parent and parent.header("Message-ID") in mail.header("References")
        if parent and cited and parent.thread_id == thread_id and parent.topic == mail.topic:
            mail.thread_id = parent.thread_id
        return mail

    def _new(self, raw: bytes, label_ids: set[str], at: datetime | None = None) -> Mail:
        id = f"{next(self._ids):x}"
        return Mail(id, id, raw, at or self.clock(), label_ids)

    def _keep(self, mail: Mail) -> Mail:
        self.by_id[mail.id] = mail
        insort(self.by_time, mail, key=lambda kept: kept.at.timestamp())
        self.threads.setdefault(mail.thread_id, []).append(mail)
        if message_id := mail.header("Message-ID"):
            self._by_message_id[message_id] = mail
        return mail
