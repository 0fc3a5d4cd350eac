"""The message that started a run, and what was said before it."""

from dataclasses import dataclass

from agent.core.channel import IncomingMessage
from agent.core.errors import InputError
from agent.core.run import Run
from agent.core.settings import Settings
from agent.messaging.approvals import Approvals
from agent.messaging.channels import Channels
from agent.messaging.control_words import codes_named
from agent.messaging.threads import History, Threads, Turn
from agent.runs.interrupts import Ended
from agent.runs.reread import ended_earlier
from agent.text.catalog import reason
from agent.text.strings import shorten

_LONGEST_QUOTE = 8000


@dataclass(frozen=True)
class ThreadContext:
    turns: list[Turn]
    quoted: str  # the message's own quote, where Morrow has no record of the thread
    exposed: bool  # the turns or the quote hold outside text
    withdrawn: bool  # the message withdrew something that was held


class RunMessages:
    def __init__(self, channels: Channels, threads: Threads, approvals: Approvals, settings: Settings) -> None:
        self._channels = channels
        self._threads = threads
        self._approvals = approvals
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
        return message

    def context(self, run: Run, message: IncomingMessage) -> ThreadContext:
        history = self._threads.get(message.thread.key)
        turns = history.before(run.message_id, run.due) if history else []
        quoted = "" if turns else shorten(message.quoted, _LONGEST_QUOTE)
        approvals = map(self._approvals.table.get, codes_answered(message, history))
        return ThreadContext(
            turns,
            quoted,
            exposed=bool(quoted) or any(turn.exposed for turn in turns),
            withdrawn=any(each and each.decided_by == run.root for each in approvals),
        )


def codes_answered(message: IncomingMessage, history: History | None) -> set[str]:
    """The approvals that a message speaks of: by their code, or by replying in the thread that asked."""
    asked = {history.approval} if history and history.approval else set()
    return codes_named(message) | asked
