"""Which tools a clone gets. It is sent only the schemas of those that it was granted."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from agent.clones.clone import Role
from agent.clones.mcp.on_demand import OnDemandServers
from agent.clones.mcp.sign_ins import SignIns
from agent.clones.tool import Tool
from agent.clones.toolsets.general import give_up, read_more
from agent.core.run import Run
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.models.messages import ToolSpec
from agent.models.session import ModelSession


class Toolbox:
    def __init__(
        self, toolsets: Mapping[str, Sequence[Tool]], sign_ins: SignIns, settings: Settings, redact: Redactor
    ) -> None:
        self._toolsets = {name: tools for name, tools in toolsets.items() if name not in settings.mcp}
        self._sign_ins = sign_ins
        self._settings = settings
        self._redact = redact

    @asynccontextmanager
    async def open(self, role: Role, extra: Sequence[Tool]) -> AsyncIterator[dict[str, Tool]]:
        """The tools by name. The clone's MCP servers run until the block ends."""
        granted = [tool for name in role.toolsets for tool in self._toolsets.get(name, ())]
        servers = {name: server for name, server in self._settings.mcp.items() if name in role.toolsets}
        tools = [*(tool for tool in granted if tool.read_only or not role.is_judge), give_up, *extra]
        if servers or any(self._toolsets.get(name) for name in role.toolsets - {"phone"}):  # results can be long
            tools.append(read_more)
        async with AsyncExitStack() as stack:

            async def start(*names: str) -> list[Tool]:
                from agent.clones.mcp.tools import mcp_tools  # the SDK takes a second to import

                started = mcp_tools({name: servers[name] for name in names}, self._sign_ins, self._redact)
                return await stack.enter_async_context(started)

            if not role.is_judge:
                later = {name: server for name, server in servers.items() if server.purpose and name not in role.named}
                if now := [name for name in servers if name not in later]:
                    tools += await start(*now)
                if later:
                    tools += OnDemandServers(later, start).tools()
            yield {tool.name: tool.described_now() for tool in tools}

    def hosted_tools(self, role: Role, run: Run, models: ModelSession) -> list[ToolSpec]:
        """A provider's own fetch tool does not pass the gate, so it depends on all that the run was granted."""
        if "web" not in role.toolsets:
            return []
        granted = run.grant.toolsets(self._settings.default_tools)
        is_sensitive = any(tool.sensitive for name in granted for tool in self._toolsets.get(name, ()))
        return models.hosted_tools(role.tier, fetch=not (is_sensitive or run.grant.read_inbox))
