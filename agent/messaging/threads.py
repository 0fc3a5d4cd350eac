"""What has been said in each thread, as Morrow checked or wrote it. Quoted history proves nothing; this does."""

from datetime import datetime

from pydantic import BaseModel

from agent.store.connection import Transaction
from agent.store.table import Table
from agent.text.strings import shorten

THE_OWNER = "the owner"
_KEPT_TURNS = 8
_LONGEST_TURN = 3000


class Turn(BaseModel, frozen=True):
    id: str
    who: str
    at: datetime
    text: str
    exposed: bool = False
    task: str = ""


class History(BaseModel, frozen=True):
    key: str  # Gmail's thread id
    turns: tuple[Turn, ...] = ()
    wrote_outside: bool = False  # Morrow has mailed someone other than the owner in it
    exposed: bool = False  # outlasts the turn that brought outside text, as the thread's subject does
    approval: str = ""
    is_open: bool = False

    def before(self, message_id: str, received: datetime) -> list[Turn]:
        """What a run for that mail may see. The owner's later mails have runs of their own, and would be done twice."""
        turns, later = [], False
        for turn in self.turns:
            later = later or turn.id == message_id or (turn.who == THE_OWNER and turn.at > received)
            if not (later and turn.who == THE_OWNER):
                turns.append(turn)
        return turns


def add_turn(
    histories: Table[History], transaction: Transaction, thread_id: str, turn: Turn, **changes: object
) -> None:
    history = histories.get(thread_id, transaction) or History(key=thread_id)
    brief = turn.model_copy(update={"text": shorten(turn.text, _LONGEST_TURN)})
    turns = (*(each for each in history.turns if each.id != turn.id), brief)[-_KEPT_TURNS:]
    news = {name: value for name, value in (changes | {"exposed": turn.exposed}).items() if value}
    histories.put(history.model_copy(update={"turns": turns, **news}), transaction)
