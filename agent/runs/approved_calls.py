"""A tool call that the owner has approved is made by a follow-up run, which then finishes the work that asked."""

from dataclasses import dataclass
from datetime import timedelta

from pydantic import BaseModel, JsonValue

from agent.agenda.markers import Provenance
from agent.agenda.timers import Timers
from agent.core.clock import Clock
from agent.core.run import Run, stable_key
from agent.core.settings import Settings
from agent.messaging.approvals import Approvals
from agent.messaging.held import Approval, HeldAction
from agent.runs.attempt import Attempt
from agent.store.flags import Flags
from agent.text.catalog import reason, verbatim
from agent.text.strings import one_line

_LONGEST_ERROR = 300
_SOON = timedelta(seconds=2)  # a timer cannot be set in the past


class HeldCall(BaseModel, frozen=True):
    """The payload of a HeldAction of the kind "call"."""

    tool: str
    arguments: dict[str, JsonValue]
    toolsets: list[str]  # of the clone that asked, which may be a child with fewer than its run
    request: str  # what that clone was asked to do
    done: list[str] = []  # what its run had done by then


@dataclass(frozen=True)
class ApprovedCall:
    approval: Approval
    call: HeldCall
    is_spent: bool  # another run of the same event has had it, as after the event was dragged


class ApprovedCalls:
    def __init__(self, approvals: Approvals, timers: Timers, flags: Flags, settings: Settings, clock: Clock) -> None:
        self._approvals = approvals
        self._timers = timers
        self._flags = flags
        self._settings = settings
        self._clock = clock

    def schedule(self, action: HeldAction, approval: Approval) -> None:
        """The event holds no word of the call or the request: they may be private, and could pose as directives."""
        translate, event_id = self._settings.translate, stable_key(action.key, "follow-up")
        call = HeldCall.model_validate(action.payload)
        grant = approval.grant.narrowed(call.toolsets).without_commands()
        provenance = Provenance(event=event_id, trigger="follow-up", grant=grant, parent=approval.run_id, notify=True)
        title = translate("approvals.follow_up_title", title=one_line(approval.title, 120))
        description = translate("approvals.follow_up_task", code=approval.key)
        self._flags.set(f"approved call:{event_id}", approval.key)
        self._timers.set(provenance, title, self._clock() + _SOON, description, approval.thread)

    def of(self, run: Run) -> ApprovedCall | None:
        """The call that this run follows up, if any. The first run to ask is the only one that may make it."""
        code = self._flags.value(f"approved call:{run.event_id}") if run.trigger == "follow-up" else ""
        approval = self._approvals.table.get(code) if code else None
        if approval is None or not isinstance(approval.action, HeldAction):
            return None
        self._flags.set_once(f"call made by:{code}", run.keys)
        is_spent = self._flags.value(f"call made by:{code}") != run.keys
        return ApprovedCall(approval, HeldCall.model_validate(approval.action.payload), is_spent)

    def report_error(self, approved: ApprovedCall, attempt: Attempt, error: str) -> None:
        """The owner hears of it whatever the clone goes on to say."""
        if any(effect.state == "begun" for effect in attempt.effects().values()):
            self._approvals.report_undone(approved.approval, "in doubt", reason("approvals.call_cut_off"))
        else:
            self._approvals.report_undone(approved.approval, "failed", verbatim(one_line(error, _LONGEST_ERROR)))
