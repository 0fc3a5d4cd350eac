"""Translate between Morrow's messages and the Messages API's JSON.

The API refuses a replayed thinking block if anything before it has changed, so a message always gives the same JSON.
"""

from collections.abc import Iterator
from typing import Any

from agent.models.messages import (
    HostedCall,
    HostedResult,
    Json,
    ModelMessage,
    Opaque,
    Part,
    Request,
    Stop,
    Text,
    ToolCall,
    ToolResult,
    ToolResults,
    ToolSpec,
    UserMessage,
)

_CACHED = {"cache_control": {"type": "ephemeral"}}


def request_body(provider: str, model: str, request: Request) -> Json:
    body: Json = {"model": model, "max_tokens": request.max_tokens, "messages": list(_messages(request))}
    if request.tools:
        body["tools"] = [_tool(tool) for tool in request.tools]
    if request.system:
        # One marker serves the next run, which shares the tools and system prompt. The other serves the next turn.
        body |= {"system": [{"type": "text", "text": request.system, **_CACHED}], **_CACHED}
    return body


def _tool(tool: ToolSpec) -> Json:
    if tool.hosted:
        return tool.hosted.data
    return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}


def _messages(request: Request) -> Iterator[Json]:
    ids: dict[str, str] = {}
    for message in request.messages:
        if isinstance(message, UserMessage):
            yield {"role": "user", "content": message.text}
        elif isinstance(message, ToolResults):
            yield {"role": "user", "content": [_result(each, ids[each.call_id]) for each in message.results]}
        elif message.opaque:
            ids = {call.id: call.provider_id for call in message.calls}
            yield {"role": "assistant", "content": message.opaque.data["content"]}


def _result(result: ToolResult, call_id: str) -> Json:
    content: str | list[Json] = result.text
    if result.images:
        sources = ({"type": "base64", "media_type": each.media_type, "data": each.base64} for each in result.images)
        text = [{"type": "text", "text": result.text}] if result.text else []
        content = [*text, *({"type": "image", "source": source} for source in sources)]
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
    return block | {"is_error": True} if result.is_error else block


def read_reply(origin: str, content: list[Json], stop_reason: str | None, *, keep_ids: bool = False) -> ModelMessage:
    parts = tuple(part for block in content if (part := _part(block, keep_ids)))
    has_calls = any(isinstance(part, ToolCall) for part in parts)
    stop: Stop = "incomplete"
    if stop_reason == "pause_turn":
        stop = "paused"
    elif stop_reason == "tool_use" and has_calls:
        stop = "tool_calls"
    elif stop_reason in ("end_turn", "stop_sequence") and not has_calls:
        stop = "finished"
    opaque = Opaque(origin=origin, data={"content": content})
    return ModelMessage(parts=parts, stop=stop, stop_detail=str(stop_reason), opaque=opaque)


def _part(block: Json, keep_ids: bool) -> Part | None:
    kind = block["type"]
    if kind == "text":
        return Text(text=block["text"])
    if kind == "tool_use":
        call = ToolCall(provider_id=block["id"], name=block["name"], arguments=block["input"])
        return call.model_copy(update={"id": block["id"]}) if keep_ids else call
    if kind.endswith("_tool_use"):
        return HostedCall(name=block["name"], arguments=block["input"])
    if kind.endswith("_tool_result"):
        return HostedResult(content=_readable(block.get("content")))
    return None


def _readable(value: Any) -> Any:
    """Without the encrypted pages and base64 files, which only the model that fetched them can use."""
    if isinstance(value, list):
        return [_readable(item) for item in value]
    if isinstance(value, dict):
        unreadable = "data" if value.get("type") == "base64" else "encrypted_content"
        return {key: _readable(item) for key, item in value.items() if key != unreadable}
    return value
