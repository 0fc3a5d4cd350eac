"""Gmail as Morrow's mailbox. Its send call takes no idempotency key, so a ticket is a draft, which sends only once."""

import base64
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import islice
from typing import Any

from agent.channels.gmail.labels import ACTING, HANDLED, Labels
from agent.core.channel import ORPHAN_AGE, Fate, Sent
from agent.core.clock import Clock, system_clock
from agent.core.errors import Outage, Rejected
from agent.core.mailbox import KEY_HEADER, Folder, Mark, RawMail
from agent.google.failures import Gone
from agent.google.session import GoogleSession, Identified, Nothing, Page, Shape, mail_upload

LARGEST_PAGE = 500
LARGEST_BATCH = 1000
_LARGEST_IN_JSON = 700_000  # bytes; from about 1 MB of JSON, only the upload endpoint is reliable
_CLOCK_SKEW = timedelta(minutes=15)
_LABELS: dict[Mark, str] = {"acting": ACTING, "handled": HANDLED, "promotion": "CATEGORY_PROMOTIONS"}


class _Profile(Shape):
    email_address: str


class _Header(Shape):
    name: str
    value: str = ""


class _Payload(Shape):
    headers: tuple[_Header, ...] = ()


class _Message(Identified):
    thread_id: str = ""
    label_ids: tuple[str, ...] = ()
    payload: _Payload | None = None


class _RawMessage(_Message):
    internal_date: int
    raw: str = ""


class _Draft(Identified):
    message: _Message | None = None


class _MessagePage(Page):
    messages: tuple[Identified, ...] = ()


class _DraftPage(Page):
    drafts: tuple[_Draft, ...] = ()


class Gmail:
    def __init__(self, session: GoogleSession, clock: Clock = system_clock, owner_emails: Sequence[str] = ()) -> None:
        self._owner_emails = owner_emails
        self._session = session
        self._clock = clock
        self._labels = Labels(session)
        # A sent mail never changes, so a search cut short by the quota resumes where it stopped.
        self._key_of = lru_cache(maxsize=4096)(self._read_key)

    def address(self) -> str:
        request = self._session.resource("gmail.users").getProfile(userId="me")
        return self._session.call(request, _Profile, repeatable=True).email_address.lower()

    def unhandled(self, since: datetime, limit: int, sender: str = "") -> list[str]:
        """The owner's mail is listed wherever it was filed, so that looking for it costs no second call."""
        if self._owner_emails and not sender:
            places = " ".join(["in:inbox", *(f"from:{address}" for address in self._owner_emails)])
            query = f"{_unhandled_query(since)} -in:trash -in:drafts {{in:inbox -in:sent}} {{{places}}}"
            return self._newest(limit, q=query, includeSpamTrash=True)
        query = _unhandled_query(since) + (f" from:{sender}" if sender else "")
        return self._newest(limit, q=query, labelIds=["INBOX"])

    def misfiled(self, since: datetime, senders: Sequence[str], limit: int) -> list[str]:
        senders = [sender for sender in senders if sender not in self._owner_emails]
        any_sender = " ".join(f"from:{sender}" for sender in senders)
        query = f"{_unhandled_query(since)} -in:inbox -in:trash -in:sent -in:drafts {{{any_sender}}}"
        return self._newest(limit, q=query, includeSpamTrash=True) if senders else []

    def unread(self, limit: int) -> list[str]:
        return self._newest(limit, q="is:unread", labelIds=["INBOX"])

    def search(self, query: str, limit: int) -> list[str]:
        return self._newest(limit, q=query or None)

    def fetch(self, message_id: str) -> RawMail | None:
        if not message_id.strip("."):  # its URL would be that of something else
            return None
        try:
            request = self._messages.get(userId="me", id=message_id, format="raw")
            message = self._session.call(request, _RawMessage, repeatable=True)
        except Gone:
            return None
        try:
            content = base64.urlsafe_b64decode(message.raw + "==")
            received = datetime.fromtimestamp(message.internal_date / 1000, UTC)
        except (ValueError, OverflowError):
            raise Outage("Gmail", "the message in the answer is malformed") from None
        labels = self._labels.names(message.label_ids)
        marks = {mark for mark, label in _LABELS.items() if label in labels}
        if "UNREAD" not in labels:
            marks.add("read")
        folder: Folder = "inbox" if "INBOX" in labels else "spam" if "SPAM" in labels else "other"
        return RawMail(message.id, message.thread_id, received, content, frozenset(marks), folder)

    def mark(self, message_ids: Sequence[str], *marks: Mark) -> None:
        cleared = {"read": "UNREAD", "handled": ACTING}
        add = [_LABELS[mark] for mark in marks if mark != "read"]
        remove = [cleared[mark] for mark in marks if mark in cleared]
        for first in range(0, len(message_ids), LARGEST_BATCH):
            batch = list(message_ids[first : first + LARGEST_BATCH])
            change = self._change(add, remove)
            try:
                self._modify(batch, change)
            except Rejected:  # a label or a message has been deleted, and Gmail does not say which
                self._labels.reload()
                self._modify_remaining(batch, self._change(add, remove))

    def prepare(self, content: bytes, thread_id: str = "") -> str:
        try:
            return self._create_draft(content, thread_id)
        except Rejected:
            if not thread_id:
                raise
            # The thread may have been deleted. The headers still thread the mail for its reader.
            return self._create_draft(content, "")

    def _has_draft(self, draft_id: str) -> bool:
        try:
            request = self._drafts.get(userId="me", id=draft_id, format="minimal")
            message = self._session.call(request, _Draft, repeatable=True).message
        except Gone:
            return False
        return not (message and "SENT" in message.label_ids)

    def send(self, ticket: str) -> Sent | None:
        try:
            request = self._drafts.send(userId="me", body={"id": ticket})
            message = self._session.call(request, _Message, repeatable=False)
        except Gone:
            return None
        except Rejected:
            if self._has_draft(ticket):
                raise
            return None
        return Sent(message.id, message.thread_id)

    def fate(self, ticket: str, key: str, since: datetime) -> Fate:
        # A missing draft was either sent or deleted by a person.
        return "unsent" if self._has_draft(ticket) else self._find_sent(key, since) or "unknown"

    def discard(self, ticket: str) -> None:
        with suppress(Gone):
            self._session.call(self._drafts.delete(userId="me", id=ticket), Nothing, repeatable=True)

    def tidy(self, keep: Collection[str]) -> None:
        query = f"before:{int((self._clock() - ORPHAN_AGE).timestamp())}"
        pages = self._session.pages(self._drafts.list, _DraftPage, userId="me", q=query)
        for draft in [draft for page in pages for draft in page.drafts if draft.id not in keep]:
            with suppress(Gone):
                if draft.message and self._key_of(draft.message.id)[0]:  # a draft with no key is a person's
                    self.discard(draft.id)

    def _find_sent(self, key: str, since: datetime) -> Sent | None:
        """Gmail cannot search for a header, so this reads what was sent since, the bin included."""
        query = f"after:{int((since - _CLOCK_SKEW).timestamp())}"
        for message_id in self._list(q=query, labelIds=["SENT"], includeSpamTrash=True, maxResults=LARGEST_PAGE):
            with suppress(Gone):
                found, sent = self._key_of(message_id)
                if found == key:
                    return sent
        return None

    @property
    def _messages(self) -> Any:
        return self._session.resource("gmail.users.messages")

    @property
    def _drafts(self) -> Any:
        return self._session.resource("gmail.users.drafts")

    def _newest(self, limit: int, **parameters: object) -> list[str]:
        ids = self._list(maxResults=min(limit, LARGEST_PAGE), **parameters)
        return list(dict.fromkeys(islice(ids, max(limit, 0))))

    def _list(self, **parameters: object) -> Iterator[str]:
        for page in self._session.pages(self._messages.list, _MessagePage, userId="me", **parameters):
            yield from (message.id for message in page.messages)

    def _change(self, add: Sequence[str], remove: Sequence[str]) -> dict[str, list[str]]:
        return {
            "addLabelIds": self._labels.ids(add, create=True),
            "removeLabelIds": self._labels.ids(remove, create=False),
        }

    def _modify(self, ids: list[str], change: dict[str, list[str]]) -> None:
        if any(change.values()):
            request = self._messages.batchModify(userId="me", body={"ids": ids, **change})
            self._session.call(request, Nothing, repeatable=True)

    def _modify_remaining(self, ids: list[str], change: dict[str, list[str]]) -> None:
        try:
            self._modify(ids, change)
        except Rejected:
            for each in ids:
                with suppress(Gone):
                    request = self._messages.modify(userId="me", id=each, body=change)
                    self._session.call(request, Nothing, repeatable=True)

    def _create_draft(self, content: bytes, thread_id: str) -> str:
        message = {"threadId": thread_id} if thread_id else {}
        upload = mail_upload(content) if len(content) > _LARGEST_IN_JSON else None
        if upload is None:
            message["raw"] = base64.urlsafe_b64encode(content).decode()
        request = self._drafts.create(userId="me", body={"message": message}, media_body=upload)
        return self._session.call(request, Identified, repeatable=False).id

    def _read_key(self, message_id: str) -> tuple[str | None, Sent]:
        request = self._messages.get(userId="me", id=message_id, format="metadata", metadataHeaders=[KEY_HEADER])
        message = self._session.call(request, _Message, repeatable=True)
        headers = message.payload.headers if message.payload else ()
        key = next((header.value.strip() for header in headers if header.name.lower() == KEY_HEADER.lower()), None)
        return key, Sent(message.id, message.thread_id)


def _unhandled_query(since: datetime) -> str:
    return f"after:{int(since.timestamp()) - 1} -label:{HANDLED}"
