"""Mail as a channel, over any mailbox."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

from agent.channels.mail.charsets import decode_words
from agent.channels.mail.compose import MAX_BODY, compose
from agent.channels.mail.filter import MailFilter, Verdict
from agent.channels.mail.parse import Mail
from agent.channels.mail.quotes import answered_text
from agent.channels.mail.words import is_signature_certain, own_words
from agent.core.channel import Fate, IncomingMessage, Mark, OutgoingMessage, Sent, Thread
from agent.core.mailbox import Mailbox, RawMail
from agent.core.mailbox import Mark as MailboxMark
from agent.store.files import FileStore
from agent.store.messages import MessageStore
from agent.text.catalog import Reason, verbatim
from agent.text.strings import one_line, shorten

_MOST_LISTED = 5000
_KEPT_REFERENCES = 10
_LONGEST_RECIPIENTS = 2000
_MARKS: dict[Mark, tuple[MailboxMark, ...]] = {
    "acting": ("acting",),
    "handled": ("handled", "read"),
    "ignored": ("handled",),
}


class MailChannel:
    """Each mark is kept in the home as well as in the mailbox, where anyone can delete a label."""

    def __init__(
        self,
        mailbox: Mailbox,
        mail_filter: MailFilter,
        marks: MessageStore,
        files: FileStore,
        owner_emails: Sequence[str],
    ) -> None:
        self._marks = marks
        self._files = files
        self._mailbox = mailbox
        self._filter = mail_filter
        self._owner_emails = owner_emails

    def unhandled(self, since: datetime, *, from_owner: bool = False) -> list[str]:
        """Being unread has no part in it: the owner may have looked."""
        senders = self._owner_emails if from_owner else [""]
        return [each for sender in senders for each in self._open(self._mailbox.unhandled(since, _MOST_LISTED, sender))]

    def misfiled(self, since: datetime) -> list[str]:
        return self._open(self._mailbox.misfiled(since, self._owner_emails, _MOST_LISTED))

    def fetch(self, message_id: str) -> IncomingMessage | None:
        raw = self._mailbox.fetch(message_id)
        if raw is None:
            return None
        kept = self._marks.marks([message_id]).values()
        raw = replace(raw, marks=raw.marks | {mark for mark in kept if mark != "new"})
        return as_incoming(raw, *self._filter.read(raw))

    def mark(self, message_ids: Sequence[str], mark: Mark) -> None:
        self._mailbox.mark(message_ids, *_MARKS[mark])
        self._marks.mark(message_ids, "acting" if mark == "acting" else "handled")

    def prepare(self, message: OutgoingMessage) -> str:
        thread = message.thread
        # A notice is better cut than lost. What a run wrote, or the owner must approve, goes whole or not at all.
        body = message.body if message.run_id or message.approval else shorten(message.body, MAX_BODY)
        content = compose(
            key=message.key,
            sender="",
            to=message.to,
            subject=message.subject,
            body=body,
            thread=thread,
            verbatim=message.verbatim,
            attachments=[self._files.load(file) for file in message.attachments],
        )
        return self._mailbox.prepare(content, thread.id if thread else "")

    def send(self, draft_id: str) -> Sent | None:
        return self._mailbox.send(draft_id)

    def fate(self, message: OutgoingMessage) -> Fate:
        return self._mailbox.fate(message.draft_id, message.key, message.created)

    def discard(self, draft_id: str) -> None:
        self._mailbox.discard(draft_id)

    def tidy(self, keep: Collection[str]) -> None:
        self._mailbox.tidy(keep)

    def _open(self, newest_first: list[str]) -> list[str]:
        kept = self._marks.marks(newest_first)
        return [each for each in reversed(newest_first) if kept.get(each) != "handled"]


def as_incoming(raw: RawMail, mail: Mail, verdict: Verdict, unreadable: Reason | None) -> IncomingMessage:
    is_owners = verdict.kind == "owner"
    return IncomingMessage(
        id=raw.id,
        thread=Thread(
            id=raw.id if verdict.outside_thread else raw.thread_id,
            sender=mail.sender,
            subject=mail.subject,
            reply_to=mail.message_id,
            references=mail.references[-_KEPT_REFERENCES:],
        ),
        received=raw.received,
        author=verdict.kind,
        title=one_line(mail.subject),
        mark="handled" if "handled" in raw.marks else "acting" if "acting" in raw.marks else None,
        author_note=verdict.doubt or verbatim(verdict.reason),
        unreadable=unreadable,
        own_words=own_words(mail) if is_owners else "",
        text=mail.new_text,
        quoted=mail.quoted,
        answered_text=answered_text(mail.quoted) if is_owners else "",
        recipients=_recipients(mail),
        full_text=mail.text,
        attachments=mail.attachments,
        is_reply=bool(mail.references),
        forwarded=mail.forwarded,
        inline_quotes=mail.inline_quotes,
        may_approve=is_owners and is_signature_certain(mail),
        event_hint=verdict.event_id,
    )


def _recipients(mail: Mail) -> tuple[str, ...]:
    """With their names, by which the owner may speak of them. Nothing for a mail to Morrow alone."""
    named, own = {*mail.to, *mail.cc}, mail.header("delivered-to").lower()
    if len(named) < 2 and (not own or own in named):
        return ()
    headers = {name: ", ".join(mail.headers.get(name.lower(), ()))[: 2 * _LONGEST_RECIPIENTS] for name in ("To", "Cc")}
    return tuple(
        f"{name}: {one_line(decode_words(value), _LONGEST_RECIPIENTS)}" for name, value in headers.items() if value
    )
