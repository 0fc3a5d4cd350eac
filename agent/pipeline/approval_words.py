"""Obey the owner's words about what is held. Each returns the answer."""

from agent.core.errors import InputError
from agent.core.run import Run
from agent.core.settings import Settings
from agent.messaging.approvals import Approvals
from agent.messaging.control_words import Control
from agent.messaging.held_replies import HeldReplies
from agent.text.catalog import reason
from agent.text.strings import escape_markdown

APPROVAL_WORDS = ("approve", "reject", "allow", "edit", "allowed", "disallow")


class ApprovalWords:
    def __init__(self, approvals: Approvals, replies: HeldReplies, settings: Settings) -> None:
        self._approvals = approvals
        self._replies = replies
        self._settings = settings

    def obey(self, control: Control, run: Run) -> str:
        translate = self._settings.translate
        try:
            if control.word == "allowed":
                addresses = ", ".join(map(escape_markdown, sorted(self._approvals.allowed.all())))
                return translate(
                    "approvals.allowed_list" if addresses else "approvals.none_allowed", addresses=addresses
                )
            if control.word == "disallow":
                return self._disallow(control.code)
            if control.word == "edit":
                return self._edit(control.code, run)
            return self._decide(control, run)
        except InputError as error:
            return translate(error.reason)

    def answer_is_exposed(self, control: Control) -> bool:
        """It repeats the subject of what was held, which an exposed run may have written."""
        approval = self._approvals.table.get(control.code)
        return approval is not None and approval.grant.exposed

    def _decide(self, control: Control, run: Run) -> str:
        translate, always = self._settings.translate, control.word == "allow"
        if control.word == "reject":
            approval = self._approvals.decide(control.code, "rejected", by=run.root)
            return translate("approvals.rejected", summary=escape_markdown(approval.summary))
        approval = self._approvals.decide(control.code, "approved", by=run.root, always=always)
        answer = translate("approvals.approved", summary=escape_markdown(approval.summary))
        if always and (addresses := escape_markdown(", ".join(self._approvals.recipients(approval)))):
            answer += f"\n\n{translate('approvals.now_allowed', addresses=addresses)}"
        return answer

    def _edit(self, code: str, run: Run) -> str:
        approval = self._approvals.table.get(code)
        if approval is None:
            raise InputError(reason("approvals.unknown_code", code=code))
        if self._approvals.fate(approval)[0] != "held":
            raise InputError(self._approvals.why_closed(approval))
        if run.thread:
            self._replies.expect_change(run.thread, code)
        return self._settings.translate("approvals.say_what_to_change", code=code)

    def _disallow(self, address: str) -> str:
        code = "approvals.disallowed" if self._approvals.allowed.remove(address) else "approvals.was_not_allowed"
        return self._settings.translate(code, address=escape_markdown(address))
