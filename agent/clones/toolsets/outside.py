"""MCP servers' tools. One that may have run, and is not known to be safe to repeat, is never repeated."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial

from agent.clones.calls import signature
from agent.clones.clone import Clone
from agent.clones.conversation import Json
from agent.clones.mcp import McpLost, McpResult, McpTool, connect
from agent.clones.prompting import outside
from agent.clones.tool import Tool
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.core.settings import McpServer
from agent.store.progress import Effect

_UNKNOWN = "This call may have run, but its result is unknown. It will not be repeated: check by other means."


@asynccontextmanager
async def outside_tools(servers: Mapping[str, McpServer], redact: Redactor) -> AsyncIterator[list[Tool]]:
    async with connect(servers) as tools:
        yield [
            Tool(
                each.name,
                {
                    "name": each.name,
                    "description": redact(each.description),
                    "input_schema": redact.within(each.schema),
                },
                partial(_call, each),
            )
            for each in tools
        ]


async def _call(tool: McpTool, clone: Clone, arguments: Json) -> str:
    try:
        if tool.repeatable:
            clone.attempt.before_effect()
            result = await tool.call(arguments)
        else:
            result = await _once(tool, clone, arguments)
    except McpLost as lost:
        raise InputError(str(lost) if tool.repeatable else f"{lost} {_UNKNOWN}") from None
    if tool.open_world:
        clone.attempt.expose()
    if result.is_error:
        raise InputError(result.text or "The tool failed.")
    return outside(result.text) if tool.open_world else result.text


async def _once(tool: McpTool, clone: Clone, arguments: Json) -> McpResult:
    attempt, wanted = clone.attempt, signature({"name": tool.name, "input": arguments})
    # The same call made twice on purpose is two effects, so each is numbered.
    twins = [
        each["id"]
        for each in clone.conversation.blocks("assistant")
        if each["type"] == "tool_use" and signature(each) == wanted
    ]
    keys = [
        stable_key(attempt.run.keys, clone.brief.path, wanted, number)
        for number in range(twins.index(clone.call_id) + 1)
    ]
    effects = attempt.effects()
    if any(key in effects and effects[key].state == "begun" for key in keys):
        raise InputError(_UNKNOWN)
    if earlier := effects.get(keys[-1]):
        return McpResult(earlier.result, is_error=earlier.kind == "failed call")
    attempt.before_effect()
    summary = f"called {tool.name}"
    attempt.record(keys[-1], Effect(kind="call", summary=summary, state="begun"))
    result = await tool.call(arguments)
    kind = "failed call" if result.is_error else "call"
    attempt.record(keys[-1], Effect(kind=kind, summary=summary, result=clone.services.redact(result.text)))
    return result
