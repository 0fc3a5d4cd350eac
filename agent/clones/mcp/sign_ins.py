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


def report_lapse(notices: Notices, settings: Settings, clock: Clock, server: str) -> None:
    """Once a day, by the alert routes and on the owner's channel."""
    key, text = f"mcp lapsed:{server}:{settings.date_at(clock())}", settings.translate("mcp.lapsed", name=server)
    with log_and_continue("reporting a lapsed sign-in", server=server):  # the run's own error names it too
        notices.alert(key, settings.translate("mcp.lapsed_title", name=server), text)
        notices.tell(key, text)
