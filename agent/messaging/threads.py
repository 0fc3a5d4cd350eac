"""What has been said in each thread, as Morrow checked or wrote it. Unlike quoted history, this cannot be forged."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, model_validator

from agent.store.connection import Store, Transaction
from agent.store.table import Table
from agent.text.strings import shorten

# These two bound what a model is shown of a thread, however long it grows.
KEPT_TURNS = 8
LONGEST_TURN = 3000
_KEPT_REQUESTS = 50


class Turn(BaseModel, frozen=True):
    id: str
    author: Literal["owner", "morrow", "outsider"]
    address: str = ""  # the outsider's, or those that Morrow wrote to
    at: datetime
    text: str
    exposed: bool = False  # `text` holds outside text
    own_words: str = ""  # the part of such a text that the owner typed
    as_sent: str = ""  # where `text` is a retelling: what an answer would quote, which no model is shown
    task: str = ""
    approval: str = ""  # the code that it asks for
    key: str = ""  # of Morrow's message
    run: str = ""  # that wrote it

    @model_validator(mode="before")
    @classmethod
    def _read_format_1(cls, stored: Any) -> Any:
        if not (isinstance(stored, dict) and isinstance(who := stored.get("who"), str)):
            return stored
        if who == "the owner":
            return stored | {"author": "owner"}
        author = "morrow" if who.startswith("Morrow, to ") else "outsider"
        return stored | {"author": author, "address": who.removeprefix("Morrow, to ")}

    def shortened(self) -> "Turn":
        texts = {name: shorten(getattr(self, name), LONGEST_TURN) for name in ("text", "own_words", "as_sent")}
        return self.model_copy(update=texts)

    def without_outside_text(self) -> "Turn | None":
        if not self.exposed:
            return self
        kept = {"text": self.own_words, "own_words": "", "exposed": False}
        return self.model_copy(update=kept) if self.own_words else None

    @property
    def who(self) -> str:
        """The author as a model is told it."""
        return {"owner": "the owner", "morrow": f"Morrow, to {self.address}", "outsider": self.address}[self.author]


class History(BaseModel, frozen=True):
    key: str  # Thread.key
    turns: tuple[Turn, ...] = ()
    older_requests: tuple[Turn, ...] = ()  # for approval; past the kept turns, but a reply may still answer one
    wrote_outside: bool = False  # Morrow has written to someone other than the owner in it
    exposed: bool = False  # outlasts the turn that brought outside text, as the thread's subject does
    approval: str = ""  # the latest code that Morrow asked for in it
    is_open: bool = False

    def before(self, message_id: str, received: datetime) -> list[Turn]:
        """What the run for that message may see. The owner's later messages have their own runs, so are left out."""
        turns, later = [], False
        for turn in self.turns:
            is_owners = turn.author == "owner"
            later = later or turn.id == message_id or (is_owners and turn.at > received)
            if not (later and is_owners):
                turns.append(turn)
        return turns


class Threads:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._table = Table(store, "thread", History)

    def get(self, key: str) -> History | None:
        return self._table.get(key)

    def add(self, key: str, turn: Turn, *, exposed: bool = False) -> None:
        """`exposed` marks the thread for outside text that came with the turn but is not in it, such as a subject."""
        self._store.transact(lambda transaction: self.add_within(transaction, key, turn, exposed=exposed))

    def fill_in(self, key: str, turn_id: str, transcript: str) -> None:
        """Give a voice note's turn its words."""

        def heard(turn: Turn) -> Turn:
            text = shorten(f"{turn.text.removesuffix(transcript)}\n\n{transcript}".strip(), LONGEST_TURN)
            return turn.model_copy(update={"text": text}) if turn.id == turn_id else turn

        self._table.update(
            key, lambda each: each.model_copy(update={"turns": tuple(map(heard, each.turns))}), lambda each: True
        )

    def forget_before(self, key: str, moment: datetime) -> None:
        def later(history: History) -> History:
            turns = tuple(turn for turn in history.turns if turn.at > moment)
            return history.model_copy(update={"turns": turns, "exposed": any(turn.exposed for turn in turns)})

        self._table.update(key, later, lambda each: True)

    def add_within(
        self,
        transaction: Transaction,
        key: str,
        turn: Turn,
        *,
        wrote_outside: bool = False,
        approval: str = "",
        exposed: bool = False,
    ) -> None:
        earlier = self._table.get(key, transaction) or History(key=key)
        turn = turn.model_copy(update={"approval": approval})
        turns = (*(each for each in earlier.turns if each.id != turn.id), turn.shortened())
        requests = (*earlier.older_requests, *(each for each in turns[:-KEPT_TURNS] if each.approval))
        history = History(
            key=key,
            turns=turns[-KEPT_TURNS:],
            older_requests=requests[-_KEPT_REQUESTS:],
            wrote_outside=earlier.wrote_outside or wrote_outside,
            exposed=earlier.exposed or turn.exposed or exposed,
            approval=approval or earlier.approval,
        )
        self._table.put(history, transaction)
