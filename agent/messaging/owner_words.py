"""What the owner typed in each message, kept apart from whatever the message quotes, forwards or answers."""

from pydantic import BaseModel

from agent.core.channel import IncomingMessage
from agent.core.run import Run
from agent.messaging.threads import Threads, Turn
from agent.policy.owner_words import before_echo, whole_sentence
from agent.store.connection import Store
from agent.store.table import Table
from agent.text.strings import shorten

_LONGEST = 10_000


class Said(BaseModel, frozen=True):
    key: str  # the root of the message's run
    words: str
    about: str = ""  # the run whose result it answers
    is_open: bool = False


class OwnerWords:
    def __init__(self, store: Store, threads: Threads) -> None:
        self._table = Table(store, "said", Said)
        self._threads = threads

    def of(self, run: Run) -> Said | None:
        """None unless a message of the owner's started the run."""
        return self._table.get(run.root) if run.message_id else None

    def sentence(self, run: Run, text: str) -> str:
        """The owner's wording, if `text` is a whole sentence of the message that started the run."""
        said = self.of(run)
        return whole_sentence(text, said.words) if said else ""

    def record(self, message: IncomingMessage, run: Run) -> None:
        """Keep the words, and add the message to its thread."""
        history = self._threads.get(message.thread.key)
        earlier = history.before(message.id, message.received) if history else []
        typed = shorten(message.own_words, _LONGEST)
        words = before_echo(typed, [turn.text for turn in earlier if turn.exposed])
        answered = [turn for turn in earlier if turn.id == message.replies_to] or earlier
        about = answered[-1].run if answered and answered[-1].task else ""
        self._table.put(Said(key=run.root, words=words, about=about))
        holds_outside_text = message.forwarded or message.inline_quotes or words != typed
        turn = Turn(
            id=message.id,
            author="owner",
            at=message.received,
            text=message.text,
            exposed=holds_outside_text,
            own_words=words if holds_outside_text else "",
        )
        self._threads.add(message.thread.key, turn, exposed=run.grant.exposed)
