"""Move the owner's messages from the service into the home. They are confirmed only once they are on disk."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from agent.channels.messenger.service import Batch, Messenger, Update
from agent.core.clock import Clock
from agent.core.run import stable_key
from agent.store.messengers import ChatMessage, MessengerStore, Records
from agent.text.catalog import Reason, reason
from agent.text.strings import encodable

FIRST_THREAD = "main"
LONGEST_TEXT = 30_000
MOST_FILES, MOST_BYTES = 20, 60 * 2**20  # that are joined into one message
_MOST_POLLS = 20  # at one time; the next tick goes on
_QUIET_SECONDS = 0.25  # the pieces of one message come closer together than this
_MOST_WAITS = 12
_TOGETHER = timedelta(seconds=2)
_SPLIT_PASTE = 3500  # an app cuts a long paste at a line's end before 4,096 characters
_APART = timedelta(milliseconds=1)
_USUAL_SKEW, _MOST_SKEW = timedelta(seconds=2), timedelta(minutes=5)  # between the service's clock and Morrow's
_NOTE_POLL_EVERY = timedelta(minutes=30)
_PLAIN_ID = re.compile(r"[\w-]{1,64}", re.A)  # fit to be part of a run's id


class Receiver:
    def __init__(
        self,
        messenger: Messenger,
        store: MessengerStore,
        starts_thread: Callable[[str], bool],
        tell: Callable[[str, Reason], None],
        clock: Clock,
    ) -> None:
        self._messenger = messenger
        self._store = store
        self._starts_thread = starts_thread
        self._tell = tell
        self._clock = clock

    def receive(self, wait: int = 0, on_arrival: Callable[[], None] = lambda: None) -> None:
        """Safe beside another call: an update is kept once, however often it is polled."""
        for _ in range(_MOST_POLLS):
            with self._store.open() as records:
                cursor, polled = records.fact("cursor"), records.fact("polled")
            batch = self._poll(cursor, wait)
            now, last = self._clock(), datetime.fromisoformat(polled) if polled else None
            self._report_gap(last, now)
            updates = [each for each in batch.updates if each.sender == self._messenger.owner]
            self._report_answered_earlier(updates)
            if updates or batch.cursor != cursor or last is None or abs(now - last) > _NOTE_POLL_EVERY:
                self._keep(updates, batch.cursor, now)
            if updates:
                on_arrival()
            self._messenger.confirm(batch)
            if not batch.has_more:
                return
            wait = 0

    def _poll(self, cursor: str, wait: int) -> Batch:
        batch = self._messenger.poll(cursor, wait)
        for _ in range(_MOST_WAITS if wait and self._messenger.splits_messages else 0):
            last = batch.updates[-1] if batch.updates else None
            if last is None or last.kind != "message" or batch.has_more:
                break
            time.sleep(_QUIET_SECONDS * (3 if last.album else 1))
            earlier, batch = batch, self._messenger.poll(cursor, 0)
            if len(batch.updates) <= len(earlier.updates):
                break
        return batch

    def _report_gap(self, last: datetime | None, now: datetime) -> None:
        keeps = self._messenger.keeps_updates_for
        if last and keeps and now - last > keeps + _NOTE_POLL_EVERY:
            hours = keeps // timedelta(hours=1)
            self._tell(f"gap:{last}", reason("messengers.gap", service=self._messenger.label, hours=hours))

    def _report_answered_earlier(self, updates: Sequence[Update]) -> None:
        """After a restore, the service hands over again what came since the backup."""
        if confirmed := [each for each in updates if each.was_confirmed and each.kind == "message"]:
            with self._store.open() as records:
                forgotten = [each for each in confirmed if not records.has_seen(each.id)]
            if forgotten:
                why = reason("messengers.received_earlier", service=self._messenger.label, count=len(forgotten))
                self._tell(f"earlier:{forgotten[0].id}", why)

    def _keep(self, updates: Sequence[Update], cursor: str, now: datetime) -> None:
        with self._store.open(write=True) as records:
            fresh = [each for each in {each.id: each for each in updates}.values() if not records.has_seen(each.id)]
            for update in fresh:
                records.link(update.id, "")
            groups = self._grouped([each for each in fresh if not each.was_confirmed])
            for index, group in enumerate(groups, 1):
                self._take(records, group, now - (len(groups) - index) * _APART)
            records.set_fact("cursor", cursor)
            records.set_fact("polled", now.isoformat())

    def _grouped(self, updates: Sequence[Update]) -> list[list[Update]]:
        groups: list[list[Update]] = []
        for update in updates:
            if groups and self._continues(groups[-1], update):
                groups[-1].append(update)
            else:
                groups.append([update])
        return groups

    def _continues(self, group: Sequence[Update], update: Update) -> bool:
        """Whether the owner sent these with one tap: an album, a comment and its forwards, or a long paste."""
        last, together = group[-1], [*group, update]
        if (
            not self._messenger.splits_messages
            or any(each.kind != "message" or each.voice or each.unreadable for each in (last, update))
            or len(_whole_text(together)) > LONGEST_TEXT
            or sum(len(each.files) for each in together) > MOST_FILES
            or sum(file.size for each in together for file in each.files) > MOST_BYTES
        ):
            return False
        if update.album and update.album == last.album:
            return True
        is_rest = update.forwarded_from is not None or len(last.text) >= _SPLIT_PASTE
        return is_rest and abs(update.at - last.at) <= _TOGETHER and not self._starts_thread(last.text)

    def _take(self, records: Records, group: Sequence[Update], now: datetime) -> None:
        first = group[0]
        target = records.find(first.target) if first.target else None
        if first.kind == "delete":
            if target and target.author == "owner":
                records.delete(target.id)
            return
        if first.kind == "decision" and not first.text:  # a button that only shows what was decided
            return
        if first.kind == "decision" and first.text in ("approve", "reject"):
            if not (target and target.approval):
                return  # a reaction to any other message is only a reaction
            group = [replace(first, text=f"{first.text} {target.approval}")]
        message = _message_of(group, records.fact("thread") or FIRST_THREAD, _written_at(records, first, now))
        if first.kind == "edit":
            if not _is_change(message, target):
                return
            message = _as_edit(message, target, first.target)
        elif target:
            message = message.model_copy(update={"replies_to": target.id, "thread": target.thread})
        if message.is_exact and not message.forwarded and self._starts_thread(message.own_words):
            message = message.model_copy(update={"thread": message.id})
        records.add(message)
        records.set_fact("latest at", message.at.isoformat())
        if first.kind == "message" and not message.unreadable:
            records.set_fact("thread", message.thread)
            records.set_fact("room", message.room)
            records.set_fact("latest", message.id)


def _written_at(records: Records, update: Update, now: datetime) -> datetime:
    """A "yes" that waited out an outage must not pass for the answer to a later request.

    No two messages share a time, since their runs start in the order of their times.
    """
    polled, latest = (
        datetime.fromisoformat(text) if (text := records.fact(n)) else None for n in ("polled", "latest at")
    )
    is_credible = polled and update.kind == "message" and update.at > polled - _MOST_SKEW
    at = min(now, update.at + _USUAL_SKEW) if is_credible else now
    return latest + _APART if latest and at <= latest < now + _MOST_SKEW else at


def _whole_text(group: Sequence[Update]) -> str:
    def shown(update: Update) -> str:
        is_forward = update.forwarded_from is not None
        return f"[Forwarded from {update.forwarded_from or 'someone'}]\n{update.text}" if is_forward else update.text

    return encodable("\n\n".join(filter(None, map(shown, group)))).strip()


def _message_of(group: Sequence[Update], thread: str, at: datetime) -> ChatMessage:
    first, text = group[0], _whole_text(group)
    typed = _whole_text([each for each in group if each.forwarded_from is None])
    own_words = "\n".join(line for line in typed.split("\n") if not line.startswith(">")).strip()
    too_long = reason("conversation.too_long", limit=LONGEST_TEXT) if len(text) > LONGEST_TEXT else None
    return ChatMessage(
        id=first.id if _PLAIN_ID.fullmatch(first.id) else stable_key(first.id),
        thread=thread,
        author="owner",
        at=at,
        text=text,
        room=first.room,
        # A press of a button is no message in the chat, so nothing can be sent as a reply to it.
        remote_ids=tuple(each.id for each in group if each.kind == "message"),
        own_words=own_words,
        is_exact=own_words == text and all(each.is_exact and not each.voice for each in group),
        forwarded=any(each.forwarded_from is not None for each in group),
        exposed=own_words != text or any(each.files for each in group),
        quote=encodable(first.quote),
        files=tuple(file for each in group for file in each.files),
        voice=first.voice,
        unreadable=first.unreadable or too_long,
    )


def _is_change(edit: ChatMessage, original: ChatMessage | None) -> bool:
    """Telegram also reports a reaction, or a step of a live location, as an edit."""
    if original is None:
        return edit.is_exact
    if original.author != "owner" or original.voice or not (edit.is_exact or edit.exposed):
        return False
    if len(original.remote_ids) > 1:
        return edit.text not in original.text
    return edit.text != original.text or [each.size for each in edit.files] != [each.size for each in original.files]


def _as_edit(edit: ChatMessage, original: ChatMessage | None, remote_id: str) -> ChatMessage:
    changes: dict[str, object] = {"is_exact": False, "remote_ids": (remote_id,)}
    if original:
        changes |= {"replaces": original.id, "thread": original.thread, "replies_to": original.replies_to}
        changes["exposed"] = edit.exposed or original.exposed
        if len(original.remote_ids) > 1 or not edit.files:
            changes["files"] = original.files
    return edit.model_copy(update=changes)
