"""Gmail as Morrow's mailbox."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import islice
from typing import Any

from agent.channels.gmail.labels import Labels
from agent.core.errors import Outage, Rejected
from agent.core.mailbox import KEY_HEADER, RawMail, Sent
from agent.google.failures import Gone
from agent.google.session import GoogleSession, Identified, Nothing, Page, Shape

LARGEST_PAGE = 500
LARGEST_BATCH = 1000
_CLOCK_SKEW = timedelta(minutes=15)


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


class Gmail:
    def __init__(self, session: GoogleSession) -> None:
        self._session = session
        self._labels = Labels(session)
        # A sent mail never changes, so a search cut short by the quota resumes where it stopped.
        self._sent_key = lru_cache(maxsize=4096)(self._read_sent_key)

    def address(self) -> str:
        request = self._session.resource("gmail.users").getProfile(userId="me")
        return self._session.call(request, _Profile, repeatable=True).email_address.lower()

    def search(self, query: str, limit: int, *, inbox: bool = False) -> list[str]:
        ids = self._list(q=query or None, labelIds=["INBOX"] if inbox else None, maxResults=min(limit, LARGEST_PAGE))
        return list(dict.fromkeys(islice(ids, max(limit, 0))))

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
        return RawMail(message.id, message.thread_id, self._labels.names(message.label_ids), received, content)

    def label(self, message_ids: Sequence[str], add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        for first in range(0, len(message_ids), LARGEST_BATCH):
            batch = list(message_ids[first : first + LARGEST_BATCH])
            change = self._change(add, remove)
            try:
                self._modify(batch, change)
            except Rejected:  # a label or a message has been deleted, and Gmail does not say which
                self._labels.reload()
                self._modify_those_left(batch, self._change(add, remove))

    def create_draft(self, content: bytes, thread_id: str = "") -> str:
        message = {"raw": base64.urlsafe_b64encode(content).decode()}
        try:
            return self._create_draft(message | {"threadId": thread_id} if thread_id else message)
        except Gone:  # the thread has been deleted; the headers still thread it for its reader
            return self._create_draft(message)

    def has_draft(self, draft_id: str) -> bool:
        try:
            request = self._drafts.get(userId="me", id=draft_id, format="minimal")
            message = self._session.call(request, _Draft, repeatable=True).message
        except Gone:
            return False
        return not (message and "SENT" in message.label_ids)

    def send_draft(self, draft_id: str) -> Sent | None:
        try:
            request = self._drafts.send(userId="me", body={"id": draft_id})
            message = self._session.call(request, _Message, repeatable=False)
        except Gone:
            return None
        except Rejected:
            if self.has_draft(draft_id):
                raise
            return None
        return Sent(message.id, message.thread_id)

    def delete_draft(self, draft_id: str) -> None:
        with suppress(Gone):
            self._session.call(self._drafts.delete(userId="me", id=draft_id), Nothing, repeatable=True)

    def find_sent(self, key: str, since: datetime) -> Sent | None:
        """Gmail cannot search for a header, so this reads what was sent since, the bin included."""
        query = f"after:{int((since - _CLOCK_SKEW).timestamp())}"
        for message_id in self._list(q=query, labelIds=["SENT"], includeSpamTrash=True, maxResults=LARGEST_PAGE):
            with suppress(Gone):
                found, sent = self._sent_key(message_id)
                if found == key:
                    return sent
        return None

    @property
    def _messages(self) -> Any:
        return self._session.resource("gmail.users.messages")

    @property
    def _drafts(self) -> Any:
        return self._session.resource("gmail.users.drafts")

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

    def _modify_those_left(self, ids: list[str], change: dict[str, list[str]]) -> None:
        try:
            self._modify(ids, change)
        except Rejected:
            for each in ids:
                with suppress(Gone):
                    request = self._messages.modify(userId="me", id=each, body=change)
                    self._session.call(request, Nothing, repeatable=True)

    def _create_draft(self, message: dict[str, str]) -> str:
        request = self._drafts.create(userId="me", body={"message": message})
        return self._session.call(request, Identified, repeatable=False).id

    def _read_sent_key(self, message_id: str) -> tuple[str | None, Sent]:
        request = self._messages.get(userId="me", id=message_id, format="metadata", metadataHeaders=[KEY_HEADER])
        message = self._session.call(request, _Message, repeatable=True)
        headers = message.payload.headers if message.payload else ()
        key = next((header.value.strip() for header in headers if header.name.lower() == KEY_HEADER.lower()), None)
        return key, Sent(message.id, message.thread_id)
