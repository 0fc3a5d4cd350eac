"""The line of health for an MCP server that the owner has signed in to."""

from agent.core.settings import Settings
from agent.store.mcp_tokens import McpTokens
from agent.watch.lines import Check, Severity


def sign_in_check(name: str, tokens: McpTokens, settings: Settings) -> Check | None:
    words = settings.translate
    if tokens.has_lapsed(name):
        detail, fix = words("mcp.signed_out", name=name), words("mcp.fix_signed_out", name=name)
        return Check(f"mcp-{name}", False, detail, fix, severity=Severity.WARNING)  # it stops nothing else
    return Check(f"mcp-{name}", True, words("mcp.signed_in", name=name)) if tokens.has_signed_in(name) else None
