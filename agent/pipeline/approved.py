"""Carry out what the owner has approved, and drop what has expired."""

from collections.abc import Callable, Mapping
from functools import partial

from agent.core.channel import OutgoingMessage
from agent.core.clock import Clock
from agent.core.errors import InputError, Outage, Rejected
from agent.core.settings import Settings
from agent.knowledge.vault import Vault
from agent.messaging.approvals import Approvals
from agent.messaging.held import Approval, HeldAction, InDoubt, Kind, NoteChange, State
from agent.messaging.notifier import Notifier
from agent.pipeline.batches import process_each
from agent.store.notices import Notices
from agent.store.table import Table
from agent.text.catalog import reason, verbatim
from agent.text.strings import escape_markdown


class Effects:
    """What each kind of held action does."""

    def __init__(self, outgoing: Table[OutgoingMessage], vault: Vault, kinds: Mapping[str, Kind], clock: Clock) -> None:
        self._outgoing = outgoing
        self._vault = vault
        self._kinds = kinds
        self._clock = clock

    def is_repeatable(self, approval: Approval) -> bool:
        return approval.kind not in self._kinds or self._kinds[approval.kind].repeatable

    def cause(self, approval: Approval) -> None:
        action = approval.action
        if isinstance(action, OutgoingMessage):
            self._outgoing.add(action.as_approved(self._clock()))
        elif isinstance(action, NoteChange):
            self._change_note(action)
        else:
            self._kind(action).carry_out(action, approval)

    def _kind(self, action: HeldAction) -> Kind:
        if action.kind not in self._kinds:
            raise InputError(reason("approvals.unknown_kind"))
        return self._kinds[action.kind]

    def _change_note(self, change: NoteChange) -> None:
        """The owner has read these very words, so they are no longer outside text."""
        if change.append:
            self._vault.append(change.path, change.text, key=change.key, exposed=False)
        else:
            self._vault.write(change.path, change.text, version=change.version, exposed=False)


class ApprovalFollowUp:
    def __init__(
        self,
        approvals: Approvals,
        effects: Effects,
        check: Callable[[Approval], None],
        note_effect: Callable[[], None],
        notifier: Notifier,
        notices: Notices,
        settings: Settings,
        clock: Clock,
    ) -> None:
        """`check` raises InputError when the task that asked has changed, and Outage when Morrow may not act."""
        self._approvals = approvals
        self._table = approvals.table
        self._effects = effects
        self._check = check
        self._note_effect = note_effect
        self._notifier = notifier
        self._notices = notices
        self._settings = settings
        self._clock = clock

    def has_work(self) -> bool:
        return self._table.open_since() is not None

    def run(self) -> None:
        """One account that is down or signed out must not keep the rest waiting, so each is a batch of its own."""
        self._approvals.ask_waiting()  # a worker that died has left them
        failure = None
        for approval in self._table.open():
            try:
                process_each([approval], self._follow_up, "following up an approval", reraise=Exception)
            except Exception as error:
                failure = error
        if failure:
            raise failure

    def _follow_up(self, approval: Approval) -> None:
        if approval.state == "approved":
            self._carry_out(approval)
        elif approval.state == "begun":
            self._approvals.report_undone(approval, "in doubt", reason("approvals.interrupted"))
        elif self._clock() >= approval.expires:
            text = self._settings.translate("approvals.expired", summary=escape_markdown(approval.summary))
            self._notices.tell(f"expired:{approval.key}", text, exposed=True)
            self._table.update(approval.key, lambda each: each.become("expired"), Approval.is_held)

    def _carry_out(self, approval: Approval) -> None:
        become = partial(self._become, approval)
        try:
            if approval.kind != "mail":  # the outbox checks a mail just before it leaves
                self._check(approval)
            if not self._effects.is_repeatable(approval):
                if not become("begun", was="approved"):
                    return
                self._note_effect()
            self._effects.cause(approval)
        except InputError as error:
            self._approvals.report_undone(approval, "failed", error.reason)
        except Rejected as refusal:
            self._approvals.report_undone(approval, "failed", reason("messaging.refused", why=str(refusal)))
        except InDoubt as doubt:
            self._approvals.report_undone(approval, "in doubt", verbatim(str(doubt)))
        except Outage as outage:
            become("approved", was="begun")
            if self._clock() < approval.expires + self._settings.mail.approval_expires:
                raise
            self._approvals.report_undone(approval, "failed", verbatim(str(outage)))  # by now it would be a surprise
        else:
            self._table.update(approval.key, lambda each: each.become("carried out"))
            self._note_effect()
            self._notifier.wake_delivery(approval.thread)

    def _become(self, approval: Approval, state: State, *, was: State) -> Approval | None:
        return self._table.update(approval.key, lambda each: each.become(state), lambda each: each.state == was)
