"""Actions held for the owner's word. A code is single-use, expires, and stands for exactly what was shown."""

import secrets
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from agent.core.errors import InputError
from agent.core.outgoing import OutgoingMessage
from agent.core.run import Run, stable_key
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.store.connection import Store, Transaction
from agent.store.flags import Flags
from agent.store.table import Table
from agent.text.strings import code_block, escape_markdown, one_line

_LETTERS, _DIGITS = "ABCDEFGHJKMNPQRSTUVWXYZ", "23456789"  # nothing that looks like something else
_CODE = (_LETTERS, _DIGITS, *[_LETTERS + _DIGITS] * 4)  # with its digit it is never a word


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
    state: Literal["held", "approved", "carried out", "rejected", "withdrawn", "expired"] = "held"
    decided_by: str = ""

    @property
    def is_open(self) -> bool:
        return self.state in ("held", "approved")

    @property
    def summary(self) -> str:
        action = self.action
        return f"“{action.subject}” → {', '.join(action.to)}" if isinstance(action, OutgoingMessage) else action.path


class Approvals:
    def __init__(self, store: Store, letters: Table[OutgoingMessage], settings: Settings) -> None:
        self.table = Table(store, "approval", Approval)
        self._store = store
        self._letters = letters
        self._settings = settings

    def held(self) -> list[Approval]:
        return [each for each in self.table.open() if each.state == "held" and self._store.clock() < each.expires]

    def hold(self, action: OutgoingMessage | NoteChange, run: Run) -> None:
        """Hold the action and queue the mail that shows it to the owner, once for its key."""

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
                    self._letters.add(self._question(approval, run), transaction)
                    return

        self._store.transact(decide)

    def decide(self, code: str, state: Literal["approved", "rejected", "withdrawn"], by: str = "") -> Approval:
        """Raises InputError unless the code is waiting. The same `by` may ask again after a crash."""
        code, now, say = code.strip().upper(), self._store.clock(), self._settings.say
        decided = self.table.change(
            code, lambda each: each.state == "held" and now < each.expires, state=state, decided_by=by
        )
        approval = decided or self.table.get(code)
        if approval is None:
            raise InputError(say(f"Nothing is held under the code {code}.", f"没有代码为 {code} 的待批事项。"))
        if decided or (by and approval.decided_by == by):
            return approval
        if approval.state in ("held", "expired"):
            raise InputError(say(f"The code {code} has expired, so nothing was done.", f"代码 {code} 已过期，未执行。"))
        raise InputError(
            say(
                f"The code {code} is used up ({approval.state}), so nothing more was done.",
                f"代码 {code} 已用过，未再执行。",
            )
        )

    def withdraw(self, code: str, by: str) -> None:
        self.table.change(code, lambda each: each.state == "held", state="withdrawn", decided_by=by)

    def _question(self, approval: Approval, run: Run) -> OutgoingMessage:
        say, action, code = self._settings.say, approval.action, approval.key
        title = Redactor(self._settings)(run.title)
        if isinstance(action, OutgoingMessage):
            wish = say("wants to send this mail", "想发送这封邮件")
            shown = f"To: {', '.join(action.to)}\nSubject: {action.subject}\n\n{action.body}"
        else:
            verb = say("add this to", "追加到") if action.append else say("write this as", "写入")
            wish = say(
                f"wants to {verb} {escape_markdown(action.path)}", f"想把以下内容{verb} {escape_markdown(action.path)}"
            )
            shown = action.text
        until = f"{approval.expires.astimezone(self._settings.zone):%Y-%m-%d %H:%M}"
        how = say(
            f"To allow it, reply by {until} with only these words:\n\napprove {code}\n\nAny other reply withdraws it.",
            f"如同意，请在 {until} 之前只回复：\n\n批准 {code}\n\n回复其他内容则撤回。",
        )
        return OutgoingMessage(
            key=stable_key("question", action.key),
            to=(self._settings.owner.emails[0],),
            subject=one_line(say("Approval needed: ", "需要批准：") + approval.summary),
            body=f"{how}\n\n“{escape_markdown(title)}” {wish}{say(':', '：')}\n\n{code_block(shown)}",
            created=self._store.clock(),
            task=title,
            exposed=run.grant.exposed,
            approval=code,
        )
