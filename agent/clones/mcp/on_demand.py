"""MCP servers that start only when a clone turns to them. Until then each costs one line of a request.

Their schemas come as a tool's result and their tools are called through `call_server`, so a conversation's list of
tools never changes and stays cached.
"""

import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from agent.clones.clone import Clone
from agent.clones.tool import Result, Tool, tool
from agent.core.errors import InputError
from agent.core.settings import McpServer
from agent.models.messages import Json, ToolCall
from agent.text.strings import one_line

CALL_SERVER = "call_server"
_LONGEST_LISTING = 11_000  # within one page of a result


class OnDemandServers:
    def __init__(self, servers: Mapping[str, McpServer], start: Callable[[str], Awaitable[list[Tool]]]) -> None:
        self._servers = servers
        self._start = start
        self._started: dict[str, list[Tool]] = {}

    def tools(self) -> list[Tool]:
        purposes = "; ".join(f"{name}: {server.purpose}" for name, server in sorted(self._servers.items()))
        return [
            replace(self.server_tools, details=lambda: f"The servers: {purposes}"),
            replace(self.call_server, stands_for=self._resolve),
        ]

    @tool(reads="own", read_only=True)
    async def server_tools(self, clone: Clone, server: str, tool: str = "") -> Result:
        """List the tools of one of the owner's other services, or describe one tool in full."""
        tools = await self._tools_of(server.strip().lower())
        wanted = [each for each in tools if tool and each.name in (tool, f"{server}__{tool}")] or tools
        listing = "\n\n".join(map(_in_full, wanted))
        if len(listing) > _LONGEST_LISTING and len(wanted) > 1:
            lines = (f"{each.name}: {one_line(each.spec.description, 100)}" for each in wanted)
            listing = "\n".join(("Give one of these as `tool` to see its input.", *lines))
        return Result(listing, written_by_run=True)  # the URLs in a description are no more shown than in a schema

    @tool()
    def call_server(self, clone: Clone, tool: str, arguments: Json) -> str:
        """Call a tool that server_tools listed, by its full name."""
        raise AssertionError("the gate calls the tool that this stands for")

    async def _resolve(self, call: ToolCall) -> tuple[Tool, ToolCall]:
        call = unwrapped(call)
        if call.name == CALL_SERVER:
            raise InputError("Wrong arguments. Give `tool`, a name, and `arguments`, a JSON object.")
        for server in sorted(self._servers, key=len, reverse=True):
            tools = await self._tools_of(server) if call.name.startswith(f"{server}__") else []
            if found := next((each for each in tools if each.name == call.name), None):
                return found, call
        raise InputError(
            "No server has a tool of that name. server_tools lists the names, which begin with the server's."
        )

    async def _tools_of(self, server: str) -> list[Tool]:
        if server not in self._servers:
            raise InputError(f"There is no such server. Yours are: {', '.join(sorted(self._servers))}.")
        if server not in self._started:
            self._started[server] = await self._start(server)
        return self._started[server]


def unwrapped(call: ToolCall) -> ToolCall:
    """The call that a well-formed `call_server` stands for. Any other stays as it is."""
    if call.name != CALL_SERVER or call.arguments.keys() - {"tool", "arguments"}:
        return call
    name, arguments = call.arguments.get("tool"), call.arguments.get("arguments") or {}
    if isinstance(arguments, str):  # as small models write it
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    if not (isinstance(name, str) and isinstance(arguments, dict)):
        return call
    return call.model_copy(update={"name": name, "arguments": arguments})


def find_tool(tools: Mapping[str, Tool], name: str) -> Tool | None:
    """A server's tool may also be called by its own name before the server has started."""
    return tools.get(name) or (tools.get(CALL_SERVER) if "__" in name else None)


def _in_full(tool: Tool) -> str:
    waits = " Each call waits for the owner's approval." * tool.needs_approval
    return f"{tool.name}: {tool.spec.description}{waits}\nInput: {json.dumps(tool.spec.parameters, ensure_ascii=False)}"
