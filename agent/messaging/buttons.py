"""The buttons under a request for approval in a chat app. Each stands for words that the owner could have typed."""

from agent.core.settings import Settings
from agent.messaging.approvals import Approvals
from agent.store.messengers import Button


class ApprovalButtons:
    def __init__(self, approvals: Approvals, settings: Settings) -> None:
        self._approvals = approvals
        self._settings = settings

    def offered(self, code: str) -> list[Button]:
        approval = self._approvals.table.get(code)
        words = {"approve": "approve", "edit": "edit", "reject": "reject"}
        if approval and self._approvals.allowable(approval):
            words["always"] = "always allow"
        translate = self._settings.translate
        return [Button(label=translate(f"messengers.button_{name}"), words=f"{words[name]} {code}") for name in words]

    def verdict(self, code: str) -> str:
        """Empty until it is known what became of the request."""
        approval = self._approvals.table.get(code)
        if approval is None:
            return self._settings.translate("messengers.closed")
        return "" if self._approvals.fate(approval)[0] == "approved" else self._approvals.verdict(approval)
