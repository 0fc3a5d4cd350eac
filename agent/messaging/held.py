"""What can be held for the owner's approval, and the record of asking for it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, JsonValue

from agent.core.channel import OutgoingMessage, Thread
from agent.core.grant import LEAST, Grant
from agent.text.catalog import Reason

State = Literal[
    "held", "approved", "begun", "carried out", "failed", "in doubt", "rejected", "replaced", "withdrawn", "expired"
]
# What the owner is shown: the state, and for a mail also how its delivery went.
Fate = Literal[
    "held",
    "approved",
    "sent",
    "applied",
    "unsent",
    "failed",
    "in_doubt",
    "rejected",
    "replaced",
    "withdrawn",
    "expired",
]


class NoteChange(BaseModel, frozen=True):
    key: str
    path: str
    text: str
    append: bool
    version: str | None = None


class HeldAction(BaseModel, frozen=True):
    """Any other effect. It is described when it is held, so showing it needs none of its feature's code."""

    key: str
    kind: str  # its name in `agent.wiring.held_kinds`
    summary: str  # one line, in the owner's language
    shown: str  # all that the owner agrees to, shown character for character
    payload: dict[str, JsonValue] = {}  # what carrying it out needs
    target: str = ""  # what it acts on; a new draft replaces one of the same kind and target


Action = OutgoingMessage | NoteChange | HeldAction


class Approval(BaseModel, frozen=True):
    key: str  # the code
    action: Action
    run_id: str
    event_id: str
    edition: str
    expires: datetime
    state: State = "held"
    decided_by: str = ""
    cause: Reason | None = None  # why it failed
    edited: bool = False  # the owner rewrote it while approving it

    # Of the run that asked:
    title: str = ""
    grant: Grant = LEAST
    thread: Thread | None = None  # where the owner is asked; never an outsider's

    can_wait: bool = False  # its request, until quiet hours end
    unasked_since: datetime | None = None  # its request waits for the run's answer to go first
    discussed_by: tuple[str, ...] = ()  # the runs of the owner's messages that spoke of it without deciding
    replaces: tuple[str, ...] = ()  # codes

    @property
    def is_open(self) -> bool:
        return self.state in ("held", "approved", "begun")

    def is_held(self) -> bool:
        return self.state == "held"

    def become(self, state: State, by: str = "", cause: Reason | None = None) -> "Approval":
        return self.model_copy(update={"state": state, "decided_by": by or self.decided_by, "cause": cause})

    def mark_asked(self) -> "Approval":
        return self.model_copy(update={"unasked_since": None})

    def mark_discussed(self, run_id: str) -> "Approval":
        return self.model_copy(update={"discussed_by": (*self.discussed_by[-19:], run_id)})

    def rewrite(self, subject: str, body: str) -> "Approval":
        action = self.action.model_copy(update={"subject": subject, "body": body})
        return self.model_copy(update={"action": action, "edited": self.edited or action != self.action})

    @property
    def kind(self) -> str:
        if isinstance(self.action, HeldAction):
            return self.action.kind
        return "mail" if isinstance(self.action, OutgoingMessage) else "note"

    @property
    def summary(self) -> str:
        action = self.action
        if isinstance(action, OutgoingMessage):
            return f"“{action.subject}” → {', '.join(action.to)}"
        return action.path if isinstance(action, NoteChange) else action.summary

    @property
    def shown(self) -> str:
        action = self.action
        if isinstance(action, OutgoingMessage):
            return action.as_shown()
        return action.text if isinstance(action, NoteChange) else action.shown


class InDoubt(Exception):
    """The effect may or may not have happened, so it must not be tried again."""


@dataclass(frozen=True)
class Kind:
    """How one kind of HeldAction is carried out once it is approved, in the pipeline and with no model.

    `carry_out` raises InputError or Rejected when it failed for good, Outage when nothing happened and the next tick
    should try again, and InDoubt when nobody can know.
    """

    carry_out: Callable[[HeldAction, Approval], object]
    repeatable: bool = True  # the action's key makes a second try harmless; if not, it is recorded before it is tried


def fate_of_message(message: OutgoingMessage) -> tuple[Fate, Reason | None]:
    fates: dict[str, Fate] = {"queued": "approved", "sent": "sent", "unknown": "in_doubt"}
    return fates.get(message.state, "unsent"), message.cause
