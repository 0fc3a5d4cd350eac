"""Actions held for the owner's approval. A code is single-use, expires, and stands for exactly what was shown."""

import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import Literal

from agent.core.channel import MAIL, OutgoingMessage
from agent.core.errors import InputError
from agent.core.run import Run, stable_key
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.core.wakeups import Enqueue
from agent.messaging.allowed import AllowedAddresses
from agent.messaging.approval_request import compose_request, request_key
from agent.messaging.held import Action, Approval, Fate, fate_of_message
from agent.messaging.notifier import Notifier
from agent.store.connection import Store, Transaction
from agent.store.flags import Flags
from agent.store.leases import Leases
from agent.store.table import Table
from agent.text.catalog import Reason, reason
from agent.text.strings import code_block, escape_markdown, one_line

_LETTERS, _DIGITS = "ABCDEFGHJKMNPQRSTUVWXYZ", "23456789"  # nothing that looks like something else
_CODE = (_LETTERS, _DIGITS, *[_LETTERS + _DIGITS] * 4)  # with its digit it is never a word
_LONGEST_WAIT_TO_ASK = timedelta(seconds=20)
_LONGEST_BODY, _LONGEST_SUBJECT = 100_000, 500

Verdict = Literal["approved", "rejected", "withdrawn"]


class Approvals:
    def __init__(
        self,
        store: Store,
        outgoing: Table[OutgoingMessage],
        notifier: Notifier,
        allowed: AllowedAddresses,
        settings: Settings,
        enqueue: Enqueue,
    ) -> None:
        self.table = Table(store, "approval", Approval)
        self.allowed = allowed
        self._store = store
        self._flags = Flags(store)
        self._outgoing = outgoing
        self._notifier = notifier
        self._settings = settings
        self._enqueue = enqueue

    def held(self) -> list[Approval]:
        return [each for each in self.table.open() if self._is_waiting(each)]

    def for_action(self, key: str) -> Approval | None:
        """The approval that was asked for the action with this key, whatever became of it."""
        request = self._outgoing.get(request_key(key))
        return self.table.get(request.approval if request else self._flags.value(f"held:{key}"))

    def hold(self, action: Action, run: Run, replaces: Sequence[Approval] = ()) -> None:
        """Hold the action and queue the message that shows it to the owner, once for its key.

        In a chat that message waits for the run's own answer, since a plain yes counts only for the last thing said.
        """
        thread = run.thread if run.grant.origin == "owner" else None
        asks_later = self._notifier.channel_for(thread) != MAIL and run.id in self._running()

        def decide(transaction: Transaction) -> None:
            code = self._unused_code(transaction)
            if not self._flags.claim(transaction, f"held:{action.key}", code):
                return
            current = (self.table.get(each.key, transaction) for each in replaces)
            replaced = [each for each in current if each and each.is_held()]
            approval = Approval(
                key=code,
                action=action,
                run_id=run.id,
                event_id=run.event_id,
                edition=run.edition,
                expires=self._store.clock() + self._settings.mail.approval_expires,
                title=Redactor(self._settings)(run.title),  # before escaping, which would hide a secret from it
                grant=run.grant,
                thread=thread,
                can_wait=not run.may_interrupt,
                unasked_since=self._store.clock() if asks_later else None,
                replaces=tuple(each.key for each in replaced),
            )
            for each in replaced:
                self.table.put(each.become("replaced", by=code), transaction)
            self.table.put(approval, transaction)
            if not asks_later:
                self._outgoing.add(compose_request(approval, self._notifier, self._settings), transaction)

        self._store.transact(decide)
        if not asks_later:
            self._notifier.wake_delivery(thread)

    def ask_waiting(self) -> None:
        """Queue the requests whose runs have had their say, or are taking long."""
        for approval in self.held():
            since = approval.unasked_since
            if since and (self._store.clock() > since + _LONGEST_WAIT_TO_ASK or approval.run_id not in self._running()):
                self._outgoing.add(compose_request(approval, self._notifier, self._settings))
                self.table.update(approval.key, Approval.mark_asked)
                self._notifier.wake_delivery(approval.thread)

    def decide(
        self, code: str, state: Verdict, by: str = "", *, always: bool = False, edit: tuple[str, str] | None = None
    ) -> Approval:
        """Raises InputError unless the code is waiting. The same `by` may ask again after a crash.

        With an approval of a mail, `always` also allows its addresses, and `edit` is the owner's own subject and body.
        """
        code = code.strip().upper()

        def transition(approval: Approval) -> Approval:
            return (self._edited(approval, *edit) if edit else approval).become(state, by)

        decided = self.table.update(code, transition, self._is_waiting)
        approval = decided or self.table.get(code)
        if approval is None:
            raise InputError(reason("approvals.unknown_code", code=code))
        if not (decided or (by and approval.decided_by == by)):
            raise InputError(self.why_closed(approval))
        self._enqueue("post", "")  # which carries it out
        self._notifier.wake_delivery(approval.thread)  # where the request's buttons are
        if always and state == "approved":
            self.allowed.add(self.allowable(approval))
        return approval

    def withdraw(self, code: str, run: Run) -> None:
        """For a clone that the owner has asked in their own words. They are told, whatever the clone then says."""
        approval, translate = self.decide(code, "withdrawn", by=run.root), self._settings.translate
        subject = one_line(translate("approvals.withdrawn", summary=approval.summary))
        text = translate("approvals.withdrawn", summary=escape_markdown(approval.summary))
        self._notifier.send(
            stable_key("withdrawn", approval.action.key), subject, text, run.thread, approval.grant.exposed
        )

    def report_undone(self, approval: Approval, state: Literal["failed", "in doubt"], cause: Reason) -> None:
        """Tell the owner that what they approved was not done, or may not have been. Safe to repeat."""
        translate, key = self._settings.translate, stable_key("not carried out", approval.action.key)
        summary, why = escape_markdown(approval.summary), escape_markdown(translate(cause).rstrip(".。"))
        if approval.kind == "note":
            opening = translate("approvals.note_unchanged", path=summary, why=why)
        else:
            opening = translate(
                "approvals.failed" if state == "failed" else "approvals.in_doubt", summary=summary, why=why
            )
        subject = one_line(translate("approvals.failed_subject", summary=approval.summary))
        self._notifier.send(key, subject, f"{opening}\n\n{code_block(approval.shown)}", approval.thread, exposed=True)
        # A call counts as carried out once its follow-up run is set, which is before the call is made.
        self.table.update(
            approval.key, lambda each: each.become(state, cause=cause), lambda each: each.is_open or each.kind == "call"
        )

    def recipients(self, approval: Approval) -> list[str]:
        """Besides the owner."""
        to = approval.action.to if isinstance(approval.action, OutgoingMessage) else ()
        return [address for address in to if address not in self._settings.owner.emails]

    def allowable(self, approval: Approval) -> list[str]:
        """The addresses that "always allow" would add."""
        return [address for address in self.recipients(approval) if address not in self.allowed.all()]

    def fate(self, approval: Approval) -> tuple[Fate, Reason | None]:
        """Where it stands now, and why if it failed. Only "held" and "approved" can still change."""
        match approval.state:
            case "carried out":
                message = self._outgoing.get(approval.action.key) if approval.kind == "mail" else None
                return fate_of_message(message) if message else ("applied", None)
            case "held":
                return "held" if self._is_waiting(approval) else "expired", None
            case "begun":
                return "approved", None
            case "in doubt":
                return "in_doubt", approval.cause
            case state:
                return state, approval.cause

    def verdict(self, approval: Approval) -> str:
        """Its fate as a sentence for the owner, or "" while it is held."""
        translate, (fate, cause) = self._settings.translate, self.fate(approval)
        if fate == "held":
            return ""
        edited = translate("approvals.edited") if approval.edited else ""
        return " ".join(filter(None, (edited, translate(f"page.verdict_{fate}"), translate(cause) if cause else "")))

    def why_closed(self, approval: Approval) -> Reason:
        fate = self.fate(approval)[0]
        if fate == "expired":
            return reason("approvals.expired_code", code=approval.key)
        if fate == "replaced":
            return reason("approvals.replaced_code", code=approval.key, new=approval.decided_by)
        return reason("approvals.used_code", code=approval.key, state=reason(f"page.fate_{fate}"))

    def _edited(self, approval: Approval, subject: str, body: str) -> Approval:
        mail = approval.action
        if not isinstance(mail, OutgoingMessage):
            raise InputError(reason("approvals.only_mail_is_edited"))
        if not body.strip() or len(body) > _LONGEST_BODY or len(subject) > _LONGEST_SUBJECT:
            raise InputError(reason("approvals.bad_edit", body=_LONGEST_BODY, subject=_LONGEST_SUBJECT))
        if Redactor(self._settings)(typed := f"{subject}\n{body}") != typed:
            raise InputError(reason("approvals.secret_in_edit"))
        return approval.rewrite(mail.subject if mail.thread else one_line(subject, _LONGEST_SUBJECT), body)

    def _running(self) -> set[str]:
        return Leases(self._store, self._settings.lease).holders()

    def _is_waiting(self, approval: Approval) -> bool:
        return approval.is_held() and self._store.clock() < approval.expires

    def _unused_code(self, transaction: Transaction) -> str:
        while True:
            code = "".join(map(secrets.choice, _CODE))
            if self.table.get(code, transaction) is None:
                return code
