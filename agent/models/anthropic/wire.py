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
    messages = list(_messages(request, f"{provider}:{model}"))
    body: Json = {"model": model, "max_tokens": request.max_tokens, "messages": messages}
    if tools := request.tools_for(provider):
        body["tools"] = [_tool(tool) for tool in tools]
    if request.system:
        # One marker serves the next run, which shares the tools and system prompt. The other serves the next turn.
        body |= {"system": [{"type": "text", "text": request.system, **_CACHED}], **_CACHED}
    return body


def _tool(tool: ToolSpec) -> Json:
    if tool.hosted:
        return tool.hosted.data
    return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}


def _messages(request: Request, origin: str) -> Iterator[Json]:
    ids: dict[str, str] = {}
    for message in request.messages_for(origin):
        if isinstance(message, UserMessage):
            yield {"role": "user", "content": message.text}
        elif isinstance(message, ToolResults):
            yield {"role": "user", "content": [_result(each, ids[each.call_id]) for each in message.results]}
        else:
            own = message.opaque_for(origin)
            ids = {call.id: call.provider_id if own else call.id for call in message.calls}
            if content := own["content"] if own else _plain_blocks(message):
                yield {"role": "assistant", "content": content}


def _plain_blocks(message: ModelMessage) -> list[Json]:
    """For a reply that another model wrote."""
    text = [{"type": "text", "text": message.plain_text}] if message.plain_text else []
    return [*text, *({"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in message.calls)]


def _result(result: ToolResult, call_id: str) -> Json:
    content: str | list[Json] = result.text
    if result.images:
        sources = ({"type": "base64", "media_type": each.media_type, "data": each.base64} for each in result.images)
        text = [{"type": "text", "text": result.text}] if result.text else []
        content = [*text, *({"type": "image", "source": source} for source in sources)]
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
    return block | {"is_error": True} if result.is_error else block


def read_reply(
    origin: str, content: list[Json], stop_reason: str | None, *, billed_tokens: int = 0, keep_ids: bool = False
) -> ModelMessage:
    # The API writes blank text now and then. It wants that back beside thinking or citations, and refuses it elsewhere.
    if not any(block["type"].endswith("thinking") or block.get("citations") for block in content):
        content = [block for block in content if block["type"] != "text" or block["text"].strip()]
    parts = tuple(part for block in content if (part := _part(block, keep_ids)))
    has_calls = any(isinstance(part, ToolCall) for part in parts)
    stop: Stop = "incomplete"
    if stop_reason == "pause_turn":
        stop = "paused"
    elif stop_reason == "tool_use" and has_calls:
        stop = "tool_calls"
    elif stop_reason in ("end_turn", "stop_sequence") and not has_calls:
        stop = "finished"
    opaque = Opaque(origin=origin, data={"content": content, "billed_tokens": billed_tokens})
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
        return HostedResult(content=_without_key(without_files(block.get("content")), "encrypted_content"))
    return None


def without_files(value: Any) -> Any:
    """JSON without the base64 of the PDFs that the fetch tool read."""
    if isinstance(value, list):
        return [without_files(item) for item in value]
    if isinstance(value, dict):
        is_file = value.get("media_type") == "application/pdf"
        return {key: without_files(item) for key, item in value.items() if not (is_file and key == "data")}
    return value


def _without_key(results: Any, key: str) -> Any:
    if isinstance(results, list):
        return [{name: item for name, item in result.items() if name != key} for result in results]
    return results
