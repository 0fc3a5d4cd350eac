"""A chat app as a channel. Its messages are read from the home, where the receiver has put them."""

from collections.abc import Collection, Sequence
from datetime import datetime

from agent.channels.messenger.downloads import Downloads
from agent.channels.messenger.drafts import Drafts
from agent.core.channel import (
    OWNER_ADDRESS,
    Attachment,
    EarlierMessage,
    Fate,
    IncomingMessage,
    Mark,
    OutgoingMessage,
    Sent,
    Thread,
)
from agent.core.errors import Outage, Rejected
from agent.store.messengers import ChatMessage, MessengerStore
from agent.text.catalog import Reason, reason
from agent.text.strings import one_line

_LONGEST_TITLE = 60
_MOST_FAILED_DOWNLOADS = 5


class MessengerChannel:
    def __init__(
        self, name: str, store: MessengerStore, drafts: Drafts, downloads: Downloads, can_transcribe: bool
    ) -> None:
        self._name = name
        self._store = store
        self._drafts = drafts
        self._downloads = downloads
        self._can_transcribe = can_transcribe

    def unhandled(self, since: datetime, *, from_owner: bool = False) -> list[str]:
        """However old: the service was told that each had arrived."""
        with self._store.open() as records:
            return records.unhandled()

    def misfiled(self, since: datetime) -> list[str]:
        return []

    def fetch(self, message_id: str) -> IncomingMessage | None:
        with self._store.open() as records:
            if (stored := records.get(message_id)) is None:
                return None
            mark, replied_to, replaced = (
                records.mark_of(message_id),
                records.get(stored.replies_to),
                records.get(stored.replaces),
            )
        attachments, recording, missing = self._download(stored)
        text = "\n\n".join(filter(None, (stored.text, stored.transcript)))
        is_heard = stored.transcript and not stored.forwarded
        names = ", ".join(file.name for file in stored.files)
        return IncomingMessage(
            id=stored.id,
            thread=Thread(channel=self._name, id=stored.thread, sender=OWNER_ADDRESS, subject="", reply_to=stored.id),
            received=stored.at,
            author="owner" if stored.author == "owner" else "own",
            title=one_line(stored.own_words or stored.text or names or ("🎤" if stored.voice else "…"), _LONGEST_TITLE),
            mark=None if mark == "new" else mark,
            unreadable=stored.unreadable or missing or self._unheard(stored),
            own_words=f"{stored.own_words}\n\n{stored.transcript}".strip() if is_heard else stored.own_words,
            text=text,
            full_text=text,
            attachments=attachments,
            recording=recording,
            is_reply=bool(stored.replies_to or stored.quote),
            replies_to=stored.replies_to,
            replied_to=_replied_to(stored, replied_to),
            replaces=_earlier(replaced) if replaced else None,
            forwarded=stored.forwarded,
            inline_quotes=stored.exposed and not (stored.forwarded or stored.files),
            may_approve=stored.is_exact,
        )

    def keep_transcript(self, message_id: str, transcript: str) -> None:
        with self._store.open(write=True) as records:
            records.change(message_id, lambda each: each.model_copy(update={"transcript": transcript}))

    def mark(self, message_ids: Sequence[str], mark: Mark) -> None:
        with self._store.open(write=True) as records:
            records.mark(message_ids, "acting" if mark == "acting" else "handled")

    def prepare(self, message: OutgoingMessage) -> str:
        return self._drafts.prepare(message)

    def send(self, draft_id: str) -> Sent | None:
        return self._drafts.send(draft_id)

    def fate(self, message: OutgoingMessage) -> Fate:
        return self._drafts.fate(message.draft_id)

    def discard(self, draft_id: str) -> None:
        self._drafts.discard(draft_id)

    def tidy(self, keep: Collection[str]) -> None:
        self._drafts.tidy(keep)
        self._downloads.clear()

    def _unheard(self, stored: ChatMessage) -> Reason | None:
        is_stuck = stored.voice and not (stored.transcript or self._can_transcribe)
        return reason("messengers.no_transcriber") if is_stuck else None

    def _download(self, stored: ChatMessage) -> tuple[tuple[Attachment, ...], Attachment | None, Reason | None]:
        """Its files, its voice note if that is still to be transcribed, and why one of them cannot be had."""
        voice = stored.voice if self._can_transcribe and not stored.transcript else None
        got = []
        for file in (*stored.files, *filter(None, [voice])):
            try:
                got.append(self._downloads.get(file))
            except (Outage, Rejected) as error:
                if isinstance(error, Outage) and not self._gives_up_on(stored):
                    raise
                return (), None, reason("messengers.no_file", name=one_line(file.name), why=str(error))
        return tuple(got[: len(stored.files)]), got[-1] if voice else None, None

    def _gives_up_on(self, stored: ChatMessage) -> bool:
        """An outage of the whole service is waited out. One file that keeps failing is not."""
        if not self._downloads.is_service_up():
            return False
        failures = stored.failed_downloads + 1
        with self._store.open(write=True) as records:
            records.change(stored.id, lambda each: each.model_copy(update={"failed_downloads": failures}))
        return failures >= _MOST_FAILED_DOWNLOADS


def _earlier(message: ChatMessage) -> EarlierMessage:
    return EarlierMessage(message.id, f"{message.text}\n\n{message.transcript}".strip(), message.exposed)


def _replied_to(reply: ChatMessage, target: ChatMessage | None) -> EarlierMessage | None:
    """Morrow's own record of it. With none, the app's quote, which anyone may have written."""
    if target is None:
        return EarlierMessage("", reply.quote, exposed=True) if reply.quote else None
    whole = _earlier(target)
    # The owner picked out a passage, or answered one part of a long message.
    return EarlierMessage(whole.id, reply.quote, whole.exposed) if reply.quote and reply.quote in whole.text else whole
