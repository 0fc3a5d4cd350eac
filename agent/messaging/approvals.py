"""Actions held for the owner's approval. A code is single-use, expires, and stands for exactly what was shown."""

import secrets
from collections.abc import Collection
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from agent.core.channel import MAIL, OutgoingMessage, Thread
from agent.core.errors import InputError
from agent.core.run import Run, stable_key
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.messaging.notifier import Notifier
from agent.store.connection import Store, Transaction
from agent.store.flags import Flags
from agent.store.table import Table
from agent.text.catalog import reason
from agent.text.strings import code_block, escape_markdown, one_line

_LETTERS, _DIGITS = "ABCDEFGHJKMNPQRSTUVWXYZ", "23456789"  # nothing that looks like something else
_CODE = (_LETTERS, _DIGITS, *[_LETTERS + _DIGITS] * 4)  # with its digit it is never a word


State = Literal["held", "approved", "carried out", "rejected", "withdrawn", "expired"]


class NoteChange(BaseModel, frozen=True):
    key: str
    path: str
    text: str
    append: bool
    version: str | None = None


class Approval(BaseModel, frozen=True):
    key: str  # the code
    action: OutgoingMessage | NoteChange
    run_id: str
    event_id: str
    edition: str
    expires: datetime
    state: State = "held"
    decided_by: str = ""

    @property
    def is_open(self) -> bool:
        return self.state in ("held", "approved")

    def is_held(self) -> bool:
        return self.state == "held"

    def become(self, state: State, by: str = "") -> "Approval":
        return self.model_copy(update={"state": state, "decided_by": by or self.decided_by})

    @property
    def summary(self) -> str:
        action = self.action
        return f"“{action.subject}” → {', '.join(action.to)}" if isinstance(action, OutgoingMessage) else action.path


class Approvals:
    def __init__(self, store: Store, outgoing: Table[OutgoingMessage], notifier: Notifier, settings: Settings) -> None:
        self.table = Table(store, "approval", Approval)
        self._store = store
        self._outgoing = outgoing
        self._notifier = notifier
        self._settings = settings

    def held(self) -> list[Approval]:
        return [each for each in self.table.open() if each.state == "held" and self._store.clock() < each.expires]

    def for_action(self, key: str) -> Approval | None:
        """The approval that was asked for the action with this key, whatever became of it."""
        request = self._outgoing.get(stable_key("question", key))
        return self.table.get(request.approval) if request else None

    def hold(self, action: OutgoingMessage | NoteChange, run: Run) -> None:
        """Hold the action and queue the message that shows it to the owner, once for its key."""

        def decide(transaction: Transaction) -> None:
            if not Flags(self._store).claim(transaction, f"held:{action.key}"):
                return
            while True:
                approval = Approval(
                    key="".join(map(secrets.choice, _CODE)),
                    action=action,
                    run_id=run.id,
                    event_id=run.event_id,
                    edition=run.edition,
                    expires=self._store.clock() + self._settings.mail.approval_expires,
                )
                if self.table.add(approval, transaction):
                    self._outgoing.add(self._request(approval, run), transaction)
                    return

        self._store.transact(decide)
        self._notifier.wake_delivery(_asking_thread(run))

    def decide(self, code: str, state: Literal["approved", "rejected", "withdrawn"], by: str = "") -> Approval:
        """Raises InputError unless the code is waiting. The same `by` may ask again after a crash."""
        code, now = code.strip().upper(), self._store.clock()
        decided = self.table.update(
            code, lambda each: each.become(state, by), lambda each: each.is_held() and now < each.expires
        )
        approval = decided or self.table.get(code)
        if approval is None:
            raise InputError(reason("approvals.unknown_code", code=code))
        if decided or (by and approval.decided_by == by):
            return approval
        if approval.state in ("held", "expired"):
            raise InputError(reason("approvals.expired_code", code=code))
        raise InputError(reason("approvals.used_code", code=code, state=approval.state))

    def withdraw(self, codes: Collection[str], by: str) -> None:
        for approval in self.held():
            if approval.key in codes:
                self.table.update(approval.key, lambda each: each.become("withdrawn", by), Approval.is_held)

    def _request(self, approval: Approval, run: Run) -> OutgoingMessage:
        translate, action = self._settings.translate, approval.action
        title = Redactor(self._settings)(run.title)  # before escaping, which would hide a secret from it
        if isinstance(action, OutgoingMessage):
            wish = translate("approvals.wants_to_send", title=escape_markdown(title))
            shown = f"To: {', '.join(action.to)}\nSubject: {action.subject}\n\n{action.body}"
        else:
            code = "approvals.wants_to_append" if action.append else "approvals.wants_to_write"
            wish = translate(code, title=escape_markdown(title), path=escape_markdown(action.path))
            shown = action.text
        until = f"{approval.expires.astimezone(self._settings.zone):%Y-%m-%d %H:%M}"
        thread = _asking_thread(run)
        by_mail = self._notifier.channel_for(thread) == MAIL
        how = translate("approvals.how_by_mail" if by_mail else "approvals.how_in_chat", until=until, code=approval.key)
        request = self._notifier.compose(
            stable_key("question", action.key),
            one_line(translate("approvals.subject", summary=approval.summary)),
            f"{how}\n\n{wish}\n\n{code_block(shown)}",
            thread,
            run.grant.exposed,
        )
        return request.model_copy(update={"task": title, "approval": approval.key})


def _asking_thread(run: Run) -> Thread | None:
    """The thread that the work came from, unless it is an outsider's."""
    return run.thread if run.grant.origin == "owner" else None
