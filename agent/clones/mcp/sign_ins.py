"""Where a connection finds its server's sign-in, and whom it tells when that has lapsed."""

from collections.abc import Callable
from dataclasses import dataclass

from agent.core.clock import Clock
from agent.core.log import log_and_continue
from agent.core.settings import Settings
from agent.store.mcp_tokens import McpTokens
from agent.store.notices import Notices


@dataclass(frozen=True)
class SignIns:
    tokens: McpTokens
    on_lapse: Callable[[str], None] = lambda server: None  # a command prints the cause instead

    def note_lapse(self, server: str) -> None:
        """Health reads the mark, and so the watcher raises the alert."""
        with log_and_continue("noting a lapsed sign-in", server=server):  # the run's own error names it too
            self.tokens.set_lapsed(server, True)
            self.on_lapse(server)

    def note_success(self, server: str) -> None:
        with log_and_continue("noting a sign-in that works", server=server):  # the call's result must not be lost
            self.tokens.set_lapsed(server, False)


def report_lapse(notices: Notices, settings: Settings, clock: Clock, server: str) -> None:
    """Once a day. An alert that is already open for another fault would not name it for hours."""
    notices.tell(f"mcp lapsed:{server}:{settings.date_at(clock())}", settings.translate("mcp.lapsed", name=server))
