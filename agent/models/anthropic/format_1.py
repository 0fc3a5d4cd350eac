"""Read a conversation that was saved in format 1, which held the Messages API's own JSON."""

from agent.models.anthropic.wire import read_reply
from agent.models.messages import Image, Json, Message, Opaque, ToolResult, ToolResults, ToolSpec, UserMessage

_PROVIDER = "anthropic"


def upgrade(saved: Json) -> Json:
    """The same conversation in Morrow's types. It gives the same request as before, byte for byte."""
    origin, last = f"{_PROVIDER}:{saved['model']}", saved["messages"][-1]
    return saved | {
        "tools": [_tool(tool) for tool in saved["tools"]],
        "messages": [
            _message(message, origin, saved["stop_reason"] if message is last else _implied_stop(message))
            for message in saved["messages"]
        ],
        "results": {call_id: _result(block) for call_id, block in saved["results"].items()},
    }


def _tool(tool: Json) -> ToolSpec:
    if "input_schema" in tool:
        return ToolSpec(name=tool["name"], description=tool["description"], parameters=tool["input_schema"])
    return ToolSpec(name=tool["name"], hosted=Opaque(origin=_PROVIDER, data=tool))


def _implied_stop(message: Json) -> str:
    """Only the last reply's stop reason was saved."""
    blocks = message["content"] if isinstance(message["content"], list) else []
    return "tool_use" if any(block["type"] == "tool_use" for block in blocks) else "end_turn"


def _message(message: Json, origin: str, stop_reason: str | None) -> Message:
    content = message["content"]
    if message["role"] == "assistant":  # saved results, children and effect keys refer to the ids
        return read_reply(origin, content, stop_reason, keep_ids=True)
    return UserMessage(text=content) if isinstance(content, str) else ToolResults(results=tuple(map(_result, content)))


def _result(block: Json) -> ToolResult:
    call_id, content = block["tool_use_id"], block["content"]
    if isinstance(content, str):
        return ToolResult(call_id=call_id, text=content, is_error=block.get("is_error", False))
    images = (Image(media_type=each["source"]["media_type"], base64=each["source"]["data"]) for each in content)
    return ToolResult(call_id=call_id, images=tuple(images))
