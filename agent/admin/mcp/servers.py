"""Write an MCP server into the settings, take one out, and try one."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.admin.mcp.readme_json import Server
from agent.admin.settings_files import SettingsDraft
from agent.clones.mcp.sign_ins import SignIns
from agent.core.errors import InputError
from agent.core.home import read_saved_variables
from agent.core.settings import McpServer, Settings
from agent.core.settings.clones import TOOLSETS
from agent.store.mcp_tokens import McpTokens

_PLACEHOLDER = re.compile(r"<[\w -]+>|\$\{[^}]*\}|\byour[-_ ]\w|/path/to/", re.I)


@dataclass(frozen=True)
class ListedTool:
    name: str  # as the server has it
    description: str
    read_only: bool
    needs_approval: bool


def add_server(draft: SettingsDraft, name: str, server: Server) -> None:
    """Its variables and headers go to .env, since any of them may be a secret."""
    if not re.fullmatch(r"[a-z0-9]+([-_][a-z0-9]+)*", name) or len(name) > 24 or name in TOOLSETS:
        raise InputError("A server's name is up to 24 letters, digits, - or _, and not that of a built-in toolset.")
    if _variable(name) in map(_variable, draft.settings().mcp):
        raise InputError(f"There is a server called {name} already. `morrow mcp remove {name}` takes it out.")
    secrets = {section: server.get(section, {}) for section in ("env", "headers")}
    draft.put("mcp", name, value={key: value for key, value in server.items() if value and key not in secrets})
    for section, values in secrets.items():
        for key, value in values.items():
            if not re.fullmatch(r"[A-Za-z0-9_-]+", key):
                raise InputError(f"{key[:60]!r} cannot be the name of a variable or header.")
            if value and ("_" if section == "headers" else "-") not in key:
                draft.set_secret(f"{_variable(name)}{section.upper()}__{key.replace('-', '_')}", value)
            else:  # a variable's name could not say it
                draft.put("mcp", name, section, key, value=value)


def placeholders_in(server: Server) -> list[str]:
    """Where the README's example values are still in place."""
    values = {"command": " ".join(server.get("command", ())), "url": server.get("url", "")}
    values |= server.get("env", {}) | server.get("headers", {})
    return [place for place, value in values.items() if _PLACEHOLDER.search(str(value))]


def remove_server(draft: SettingsDraft, name: str) -> None:
    server_named(draft.settings(), name)
    draft.put("mcp", name, value=None)
    for variable in read_saved_variables(draft.home):
        if variable.upper().startswith(_variable(name)):
            draft.set_secret(variable, "")


def server_named(settings: Settings, name: str) -> McpServer:
    if name not in settings.mcp:
        known = f"These are: {', '.join(sorted(settings.mcp))}." if settings.mcp else "`morrow mcp add` adds one."
        raise InputError(f"No MCP server is called {name[:40]}. {known}")
    return settings.mcp[name]


def list_tools(name: str, settings: Settings, timeout: float | None = None) -> list[ListedTool]:
    """Start the server as a clone would. Raises InputError, or TimeoutError."""
    from agent.clones.mcp.client import connect  # the SDK is slow to import, and most homes have no server

    async def listed() -> list[ListedTool]:
        sign_ins = SignIns(McpTokens(settings.home))
        async with asyncio.timeout(timeout), connect({name: server_named(settings, name)}, sign_ins) as tools:
            return [ListedTool(each.own_name, each.description, each.read_only, each.needs_approval) for each in tools]

    return asyncio.run(listed())


def unmatched_marks(name: str, server: McpServer, tools: Sequence[ListedTool]) -> list[str]:
    """What `approve` names that the server does not have. A mistyped name would leave its tool unguarded."""
    alone = {mark: server.model_copy(update={"approve": [mark]}) for mark in server.approve}
    return [mark for mark, each in alone.items() if not any(each.needs_approval(name, tool.name) for tool in tools)]


def _variable(name: str) -> str:
    return f"MORROW_MCP__{name.upper().replace('-', '_')}__"
