"""For a run whose message may be about something that is held. No clone can approve."""

from agent.clones.clone import Clone
from agent.clones.tool import Tool, tool
from agent.core.errors import InputError
from agent.core.run import Run, stable_key
from agent.messaging.approvals import Approvals
from agent.messaging.held_replies import HeldReplies
from agent.text.catalog import reason


class HeldTools:
    def __init__(self, approvals: Approvals, replies: HeldReplies) -> None:
        self._approvals = approvals
        self._replies = replies

    def offered(self, run: Run) -> list[Tool]:
        return [self.drop_held] if self._replies.in_view(run) else []

    @tool(reads="own")
    def drop_held(self, clone: Clone, code: str) -> str:
        """Drop what is held under this code, if the owner no longer wants it."""
        code = code.strip().upper()

        def drop() -> str:
            if code not in (each.key for each in self._replies.in_view(clone.run)):
                raise InputError("Nothing that this conversation is about is held under that code any more.")
            self._approvals.withdraw(code, clone.run)
            return "Dropped. The owner has been told."

        key = stable_key(clone.run.keys, "drop", code)
        return clone.attempt.once(key, "notice", reason("approvals.dropped", code=code), drop)
