"""What parked runs wait for: the owner's answer to a question, or a third party's answer to a mail."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from agent.core.channel import IncomingMessage
from agent.core.run import FOR_OWNER, FOR_REPLY, Run
from agent.core.settings import Settings
from agent.core.wakeups import Enqueue
from agent.store.connection import Store, Transaction
from agent.store.ledger import Ledger
from agent.store.table import Table
from agent.text.catalog import Reason, reason
from agent.text.strings import shorten

LONGEST_WAIT = timedelta(days=30)  # a conversation's checkpoint is kept a little longer
LONGEST_ANSWER = 30_000
REPLIES_KEPT = 20  # for one run; the owner is still shown any more
ANSWER_THREAD = "answer:"  # and a question's key: the browser thread in which the page answers it
_REMINDER = "-reminder"

State = Literal[
    "waiting",
    "answered",
    "silent",  # its time ran out
    "taken",  # the run has gone on
    "over",
]


def wait_key_of(message_key: str) -> str:
    return message_key.removesuffix(_REMINDER)


class Answer(BaseModel, frozen=True):
    id: str
    text: str
    exposed: bool = False
    sender: str = ""
    channel: str = ""  # set when the message has files, which stay there until the run takes them

    @classmethod
    def of(cls, message: IncomingMessage, *, exposed: bool = False) -> "Answer":
        others_words = message.author != "owner" or message.forwarded or message.inline_quotes
        return cls(
            id=message.id,
            text=shorten(message.text, LONGEST_ANSWER),
            exposed=exposed or others_words or bool(message.attachments),
            sender=message.thread.sender,
            channel=message.thread.channel if message.attachments else "",
        )


class Wait(BaseModel, frozen=True):
    key: str  # also that of the question's message
    kind: Literal["owner", "reply"]
    run_id: str
    title: str
    since: datetime
    until: datetime
    channel: str  # where the answer is expected
    question: str = ""
    exposed: bool = False  # the question may hold outside text
    outside_title: bool = False
    replies_seen: int = 0  # how many of the run's replies earlier waits took
    state: State = "waiting"
    answer: Answer | None = None
    reminded: bool = False
    checked: datetime | None = None  # when its event was last read

    @property
    def is_open(self) -> bool:
        return self.state != "over"

    @property
    def reminder_key(self) -> str:
        return self.key + _REMINDER

    def is_waiting(self) -> bool:
        return self.state == "waiting"

    def become(self, state: State) -> "Wait":
        return self.model_copy(update={"state": state})

    def answered(self, answer: Answer) -> "Wait":
        return self.model_copy(update={"state": "answered", "answer": answer})

    def mark_reminded(self) -> "Wait":
        return self.model_copy(update={"reminded": True})

    def mark_checked(self, now: datetime) -> "Wait":
        return self.model_copy(update={"checked": now})

    def as_reason(self, settings: Settings) -> Reason:
        until = settings.format_time(self.until)
        code = FOR_OWNER if self.kind == "owner" else FOR_REPLY
        return reason(code, until=until, question=self.question, wait=self.key)

    def holds(self, run: Run) -> bool:
        return run.is_parked and run.wait_reason is not None and run.wait_reason.values.get("wait") == self.key


class Replies(BaseModel, frozen=True):
    """Kept whether or not the run waits yet, since an answer can be quicker than the model."""

    key: str  # the run's root
    answers: tuple[Answer, ...] = ()
    is_open: bool = False


class Waits:
    def __init__(self, store: Store, ledger: Ledger, enqueue: Enqueue) -> None:
        self.table = Table(store, "wait", Wait)
        self._replies = Table(store, "replies", Replies)
        self._store = store
        self._ledger = ledger
        self._enqueue = enqueue

    def open(self) -> list[Wait]:
        """Those that still wait, oldest first."""
        return [wait for wait in self.table.open() if wait.is_waiting()]

    def questions(self) -> list[Wait]:
        return [wait for wait in self.open() if wait.kind == "owner"]

    def asked_by(self, message_key: str) -> Wait | None:
        """The question that a message of Morrow's asked, or reminded the owner of."""
        wait = self.table.get(wait_key_of(message_key)) if message_key else None
        return wait if wait and wait.kind == "owner" else None

    def begin(self, wait: Wait) -> Wait:
        """As it is stored, if it has begun before."""
        self.table.add(wait)
        self._enqueue("waits", "")
        return self.table.get(wait.key) or wait

    def answer(self, key: str, answer: Answer) -> bool:
        """False unless this is the question's answer. The same answer may be given again after a crash."""
        self.table.update(key, lambda each: each.answered(answer), lambda it: it.is_waiting() and it.kind == "owner")
        wait = self.table.get(key)
        if wait is None or wait.answer is None or wait.answer.id != answer.id:
            return False
        self.wake(wait)
        return True

    def add_reply(self, run_id: str, answer: Answer) -> None:
        """A third party has answered a mail that this run sent."""
        first = self._ledger.get(run_id)
        run = first and self._ledger.latest(first)
        if run is None or run.outcome == "done":
            return

        def decide(transaction: Transaction) -> None:
            known = (self._replies.get(run.root, transaction) or Replies(key=run.root)).answers
            if len(known) < REPLIES_KEPT and all(each.id != answer.id for each in known):
                self._replies.put(Replies(key=run.root, answers=(*known, answer)), transaction)

        self._store.transact(decide)
        for wait in self.open():
            if wait.run_id == run.id and self.replies_for(wait, run):
                self.wake(wait)

    def replies_for(self, wait: Wait, run: Run) -> tuple[Answer, ...]:
        replies = self._replies.get(run.root) if wait.kind == "reply" else None
        return replies.answers[wait.replies_seen :] if replies else ()

    def wake(self, wait: Wait) -> None:
        """A run that has not yet given back its lease is woken by the next tick."""
        run = self._ledger.get(wait.run_id)
        if run and wait.holds(run) and self._ledger.change_unleased(run, Run.unpark):
            self._enqueue("wake", "")
