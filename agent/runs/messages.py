"""The message that started a run, and what was said before it."""

from dataclasses import dataclass
from datetime import timedelta

from agent.core.channel import EarlierMessage, IncomingMessage
from agent.core.errors import InputError
from agent.core.run import Run
from agent.core.settings import Settings
from agent.messaging.channels import Channels
from agent.messaging.held import Approval
from agent.messaging.held_replies import HeldReplies
from agent.messaging.quotes import edited_quote
from agent.messaging.threads import LONGEST_TURN, Threads, Turn
from agent.runs.interrupts import Ended
from agent.runs.reread import ended_earlier
from agent.runs.voice import VoiceNotes
from agent.text.catalog import reason
from agent.text.strings import shorten

_LONGEST_QUOTE = 8000
# In a chat each answer to an exposed turn is exposed too. Without an end, one web page would expose it for good.
_OUTSIDE_TEXT_LASTS = timedelta(hours=8)


@dataclass(frozen=True)
class ThreadContext:
    turns: list[Turn]
    quoted: str  # the message's own quote, where Morrow has no record of the thread
    edited_quote: str  # its quote of an earlier message, where that differs from the record
    replied_to: EarlierMessage | None
    exposed: bool  # the turns or the quote hold outside text
    held: list[Approval]  # what waits for approval that the message may be about


class RunMessages:
    def __init__(
        self, channels: Channels, threads: Threads, held: HeldReplies, voice: VoiceNotes, settings: Settings
    ) -> None:
        self._voice = voice
        self._channels = channels
        self._threads = threads
        self._held = held
        self._settings = settings

    def read(self, run: Run) -> IncomingMessage:
        """Fetch it again, since the ledger keeps no text. Raises Ended when there is nothing left to answer."""
        message = self._channels.fetch(run)
        if message is None:
            raise Ended("cancelled", reason("inbox.deleted"))
        if message.mark == "handled" and run.id == run.root:  # this ledger came from a backup
            raise ended_earlier("done", self._settings)
        if message.unreadable:
            raise InputError(message.unreadable)
        if message.recording:
            self._voice.transcribe(run, message, message.recording)
            return self.read(run)
        return message

    def context(self, run: Run, message: IncomingMessage) -> ThreadContext:
        history = self._threads.get(message.thread.key)
        turns = history.before(run.message_id, run.due) if history else []
        if message.thread.is_chat:
            since = run.due - _OUTSIDE_TEXT_LASTS
            turns = list(filter(None, (turn.without_outside_text() if turn.at < since else turn for turn in turns)))
        quoted = "" if turns else shorten(message.quoted, _LONGEST_QUOTE)
        edited = self._edited_quote(message, turns)
        held = self._held.in_view(run, turns)
        retold = (EarlierMessage(t.id, t.text, t.exposed) for t in turns if t.as_sent and t.id == message.replies_to)
        replied_to = next(retold, message.replied_to)
        return ThreadContext(
            turns,
            quoted,
            edited,
            replied_to,
            exposed=bool(quoted or edited)
            or any(each.grant.exposed for each in held)
            or any(each and each.exposed for each in (*turns, replied_to, message.replaces)),
            held=held,
        )

    def _edited_quote(self, message: IncomingMessage, turns: list[Turn]) -> str:
        """The owner may have typed the difference, but so may someone else, so it counts as outside text."""
        if not (turns and message.answered_text):
            return ""
        channel, originals = self._channels[message.thread.channel], [turn.as_sent or turn.text for turn in turns]
        if edited_quote(message.answered_text, originals, _LONGEST_QUOTE):  # the record keeps only each beginning
            wholes = (channel.fetch(turn.id) for turn in turns if len(turn.as_sent or turn.text) >= LONGEST_TURN)
            originals += [whole.full_text for whole in wholes if whole]
        return edited_quote(message.answered_text, originals, _LONGEST_QUOTE)
