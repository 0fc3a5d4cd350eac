"""MCP servers' tools as a clone's. A call that may have run is never repeated, unless the server says that is safe."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial

from agent.clones.clone import Clone
from agent.clones.mcp.client import McpResult, McpTool, connect
from agent.clones.mcp.connection import McpLost
from agent.clones.mcp.on_demand import unwrapped
from agent.clones.mcp.sign_ins import SignIns
from agent.clones.tool import Result, Tool, call_signature
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.core.settings import McpServer
from agent.models.messages import Json, ToolCall, ToolSpec
from agent.store.progress import Effect
from agent.text.catalog import verbatim

_UNKNOWN = "This call may have run, but its result is unknown. It will not be repeated: check by other means."


@asynccontextmanager
async def mcp_tools(servers: Mapping[str, McpServer], sign_ins: SignIns, redact: Redactor) -> AsyncIterator[list[Tool]]:
    async with connect(servers, sign_ins) as tools:
        yield [
            Tool(
                ToolSpec(name=each.name, description=redact(each.description), parameters=redact.within(each.schema)),
                function=partial(_call, each, redact),
                parse=lambda given: {"arguments": given},  # the server checks them
                reads="outside" if each.open_world else "own",
                read_only=each.read_only,
                needs_approval=each.needs_approval,
                from_server=True,
            )
            for each in tools
        ]


async def _call(tool: McpTool, redact: Redactor, clone: Clone, arguments: Json) -> Result:
    try:
        if tool.repeatable:
            clone.attempt.before_effect()
            result = await tool.call(arguments)
        else:
            result = await _call_once(tool, redact, clone, arguments)
    except McpLost as lost:
        return Result(str(lost) if tool.repeatable else f"{lost} {_UNKNOWN}", is_error=True, outside_text=False)
    return Result(result.text, result.images, is_error=result.is_error)


async def _call_once(tool: McpTool, redact: Redactor, clone: Clone, arguments: Json) -> McpResult:
    attempt, signature = clone.attempt, call_signature(tool.name, arguments)
    # The same call made twice on purpose is two effects, so each is numbered.
    calls = (unwrapped(part) for part in clone.conversation.model_parts() if isinstance(part, ToolCall))
    identical = [call.id for call in calls if call_signature(call.name, call.arguments) == signature]
    numbers = range(identical.index(clone.call_id) + 1 if identical else 1)  # an approved call precedes the model's
    keys, effects = [stable_key(clone.run.keys, clone.role.path, signature, n) for n in numbers], attempt.effects()
    if any(key in effects and effects[key].state == "begun" for key in keys):
        raise McpLost("An earlier attempt made the same call.")
    if earlier := effects.get(keys[-1]):
        return McpResult(earlier.result, is_error=earlier.kind == "failed call")
    attempt.before_effect()
    effect = partial(Effect, summary=f"called {tool.name}", description=verbatim(tool.name))
    attempt.record(keys[-1], effect(kind="call", state="begun"))
    result = await tool.call(arguments)
    kind = "failed call" if result.is_error else "call"
    attempt.record(keys[-1], effect(kind=kind, result=redact(result.text)))
    return result
