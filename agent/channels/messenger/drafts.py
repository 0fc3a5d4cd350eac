"""Send a message part by part. Each part is recorded before it is sent, so one in doubt is never sent again."""

import time
from collections.abc import Callable, Collection, Sequence
from datetime import datetime

from agent.channels.messenger.links import make_links_inert
from agent.channels.messenger.receiver import FIRST_THREAD
from agent.channels.messenger.service import Messenger, NoAnswer
from agent.channels.messenger.styled import StyledText, from_markdown
from agent.core.channel import ORPHAN_AGE, Fate, OutgoingMessage, Sent
from agent.core.clock import Clock
from agent.core.errors import Outage, Rejected
from agent.core.run import stable_key
from agent.store.files import FileStore
from agent.store.messengers import Button, ChatMessage, Draft, MessengerStore, Part
from agent.text.catalog import Reason
from agent.text.strings import encodable

_LONGEST_PAUSE_SECONDS = 5  # a service that asks for longer is left to the tick
_MOST_PAUSES = 5


class Drafts:
    def __init__(
        self,
        messenger: Messenger,
        store: MessengerStore,
        files: FileStore,
        buttons_for: Callable[[str], Sequence[Button]],
        translate: Callable[[Reason], str],
        clock: Clock,
    ) -> None:
        self._messenger = messenger
        self._store = store
        self._files = files
        self._buttons_for = buttons_for
        self._translate = translate
        self._clock = clock

    def prepare(self, message: OutgoingMessage) -> str:
        with self._store.open() as records:
            asked = records.get(message.thread.reply_to) if message.thread else None
            current, latest = records.fact("thread") or FIRST_THREAD, records.fact("latest")
        answered = asked if message.is_answer else None
        buttons = tuple(self._buttons_for(message.approval)) if message.approval else ()
        parts = [Part(spans=tuple(piece.spans())) for piece in self._styled(message, answered, buttons).split()]
        if buttons:
            parts[-1] = parts[-1].model_copy(update={"buttons": buttons})
        parts += [Part(file=file) for file in message.attachments]
        if answered and answered.remote_ids and answered.id != latest:  # otherwise it is plain what it answers
            parts[0] = parts[0].model_copy(update={"reply_to": answered.remote_ids[0]})
        record = ChatMessage(
            # From the key, so that a ledger that forgot the send cannot repeat it. No owner's id holds a dot.
            id=f"morrow.{stable_key(message.key, message.approval)}",
            # The owner sees one chat, and what they write next may be about a reminder from an earlier thread.
            thread=message.thread.id if message.thread and message.is_answer else current,
            author="morrow",
            at=self._clock(),
            text=encodable(message.body),
            room=asked.room if asked else "",
            exposed=message.exposed,
            approval=message.approval,
        )
        with self._store.open(write=True) as records:
            if not (records.draft(record.id) or records.get(record.id)):
                records.save_draft(Draft(message=record, parts=tuple(parts)))
        return record.id

    def send(self, draft_id: str) -> Sent | None:
        with self._store.open() as records:
            draft, latest_room = records.draft(draft_id), records.fact("room")
        if draft and (owed := [index for index, part in enumerate(draft.parts) if self._may_send(part)]):
            room = self._private_room([*(part.room for part in draft.parts), draft.message.room, latest_room])
            for index in owed:
                self._send_part(draft_id, index, draft.parts[index], room)
        return fate if isinstance(fate := self.fate(draft_id), Sent) else None

    def fate(self, draft_id: str) -> Fate:
        with self._store.open() as records:
            draft = records.draft(draft_id)
            if sent := records.get(draft_id):
                return Sent(sent.id, sent.thread)
        return "unsent" if draft and any(map(self._may_send, draft.parts)) else "unknown"

    def discard(self, draft_id: str) -> None:
        with self._store.open(write=True) as records:
            records.delete_drafts([draft_id])

    def tidy(self, keep: Collection[str]) -> None:
        cutoff = self._clock() - ORPHAN_AGE
        with self._store.open(write=True) as records:
            stray = [each.message for each in records.drafts() if each.message.id not in keep]
            records.delete_drafts([message.id for message in stray if message.at < cutoff])

    def _styled(self, message: OutgoingMessage, answered: ChatMessage | None, buttons: Sequence[Button]) -> StyledText:
        styled, gap = StyledText.of(message.body) if message.verbatim else from_markdown(message.body), "\n\n"
        if not (styled.text.strip() or message.attachments):
            styled = StyledText.of(message.body.strip() or "…")
        if answered and answered.transcript:
            styled = StyledText.of(f"🎤 {answered.transcript}", "italic") + StyledText.of(gap) + styled
        if message.subject and not message.is_answer and message.subject != message.body:
            styled = StyledText.of(message.subject, "bold") + StyledText.of(gap) + styled
        if buttons and self._messenger.button_hint:
            styled += StyledText.of(gap + self._translate(self._messenger.button_hint))
        if self._messenger.previews_links and (message.run_id or message.exposed):
            styled = make_links_inert(styled, message.shown_urls, bare_too=message.exposed)
        return styled

    def _private_room(self, wanted: Sequence[str]) -> str:
        """It calls the service, so an outage is found here, where it leaves no doubt."""
        try:
            return self._messenger.private_room([room for room in dict.fromkeys(wanted) if room])
        except Rejected as refusal:  # it says nothing about the message, which must not be given up
            raise Outage(self._messenger.label, str(refusal)) from None

    def _may_send(self, part: Part) -> bool:
        if part.remote_id or part.began is None:
            return not part.remote_id
        return abs(self._clock() - part.began) < self._messenger.ignores_repeats_for

    def _send_part(self, draft_id: str, index: int, before: Part, room: str) -> None:
        content = self._files.read(before.file) if before.file else b""
        began: datetime = before.began or self._clock()
        part = before.model_copy(update={"began": began, "room": room})
        if not self._replace(draft_id, index, before, part):
            return  # another worker has it
        try:
            remote_id = self._send_with_retries(part, f"{draft_id}.{index}", content)
        except NoAnswer:
            raise
        except (Outage, Rejected):
            self._replace(draft_id, index, part, before)
            raise
        self._replace(draft_id, index, part, part.model_copy(update={"remote_id": remote_id}))

    def _send_with_retries(self, part: Part, key: str, content: bytes) -> str:
        """The parts of a long answer come faster than a service's rate limit allows."""
        for _ in range(_MOST_PAUSES):
            try:
                return self._messenger.send(part, key, content)
            except Outage as outage:
                if isinstance(outage, NoAnswer) or not 0 < outage.retry_after <= _LONGEST_PAUSE_SECONDS:
                    raise
                time.sleep(outage.retry_after)
        return self._messenger.send(part, key, content)

    def _replace(self, draft_id: str, index: int, old: Part, new: Part) -> bool:
        """With its last part sent, the draft becomes a message."""
        with self._store.open(write=True) as records:
            draft = records.draft(draft_id)
            if draft is None or draft.parts[index] != old:
                return False
            parts = (*draft.parts[:index], new, *draft.parts[index + 1 :])
            if not all(part.remote_id for part in parts):
                records.save_draft(Draft(message=draft.message, parts=parts))
                return True
            # The part with the buttons comes first, to be found when the request has been decided.
            remote_ids = tuple(part.remote_id for part in sorted(parts, key=lambda part: not part.buttons))
            records.add(draft.message.model_copy(update={"remote_ids": remote_ids, "room": new.room}))
            records.delete_drafts([draft_id])
            return True
