"""Translate between Morrow's messages and the JSON of Chat Completions. Neither the SDK nor the servers check much."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from agent.models.messages import (
    Json,
    ModelMessage,
    Opaque,
    Part,
    Request,
    Stop,
    Text,
    ToolCall,
    ToolResults,
    UserMessage,
)
from agent.models.openai.dialect import Dialect
from agent.models.provider import Usage
from agent.text.strings import encodable

_REPLAYED = ("reasoning_content", "reasoning_details", "extra_content")
_FOREIGN_CALL = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_CUT_OFF = ("length", "max_tokens", "content_filter")
_FINISHED = ("stop", "end_turn", "eos", "stop_sequence", "")
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)  # local servers may leave it in the text


def request_body(provider: str, model: str, request: Request, dialect: Dialect) -> Json:
    system = [{"role": "system", "content": request.system}] if request.system else []
    body: Json = {
        "model": model,
        "messages": [*system, *_messages(request, f"{provider}:{model}", dialect)],
        dialect.limit_name: min(request.max_tokens, dialect.most_output or request.max_tokens),
    }
    # Not `strict`: that needs closed schemas with every field required, and Morrow checks the arguments itself.
    if tools := [tool.model_dump(exclude={"hosted"}) for tool in request.tools if tool.hosted is None]:
        body["tools"] = [{"type": "function", "function": tool} for tool in tools]
    if dialect.no_reasoning:
        body["reasoning_effort"] = "none"
    if dialect.no_thinking:
        body["enable_thinking"] = False
    return body


def _messages(request: Request, origin: str, dialect: Dialect) -> Iterator[Json]:
    ids: dict[str, str] = {}
    for message in request.messages_for(origin):
        if isinstance(message, UserMessage):
            yield {"role": "user", "content": message.text}
        elif isinstance(message, ToolResults):
            yield from _results(message, ids, dialect)
        else:
            own = message.opaque_for(origin)
            ids = {call.id: (own and call.provider_id) or call.id for call in message.calls}
            yield _reply(message, own, ids, dialect)


def _reply(message: ModelMessage, own: Json, ids: dict[str, str], dialect: Dialect) -> Json:
    reply: Json = {"role": "assistant", "content": message.plain_text or None, **own.get("message", {})}
    if dialect.pads_reasoning and not reply.get("reasoning_content"):
        reply["reasoning_content"] = " "  # Kimi refuses an empty one
    calls = [
        {
            "id": ids[call.id],
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)},
            **own.get("calls", {}).get(call.id, {}),
        }
        for call in message.calls
    ]
    if calls and dialect.pads_signatures:
        calls[0].setdefault("extra_content", _FOREIGN_CALL)
    return reply | {"tool_calls": calls} if calls else reply


def _results(message: ToolResults, ids: dict[str, str], dialect: Dialect) -> Iterator[Json]:
    """A tool's message holds only text, so images follow in a message of the user's."""
    note = "[Its image follows.]" if dialect.sees_images else "[It returned an image, which this model cannot see.]"
    for result in message.results:
        text = f"{result.text}\n{note}".strip() if result.images else result.text
        yield {
            "role": "tool",
            "tool_call_id": ids[result.call_id],
            "content": f"Error: {text}" if result.is_error else text,
        }
    urls = [f"data:{image.media_type};base64,{image.base64}" for result in message.results for image in result.images]
    if urls and dialect.sees_images:
        images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        yield {"role": "user", "content": [{"type": "text", "text": "The images that the tools returned:"}, *images]}


def read_reply(origin: str, choice: Json) -> ModelMessage:
    message, finish = choice["message"], str(choice.get("finish_reason") or "").lower()
    text = _THINKING.sub("", _text(message.get("content")))
    parts: list[Part] = [Text(text=text)] if text.strip() else []
    extras: dict[str, Json] = {}
    seen: set[str] = set()
    for given in message.get("tool_calls") or ():
        parts.append(call := _call(given, seen))
        extras[call.id] = _replayed(given)
        seen.add(call.provider_id)
    stop: Stop = "incomplete"
    if message.get("refusal"):
        finish = "refusal"
    elif extras and finish not in _CUT_OFF:  # some say "stop" although there are calls
        stop = "tool_calls"
    elif not extras and finish in _FINISHED and (finish or parts):
        stop = "finished"
    opaque = Opaque(origin=origin, data={"message": _replayed(message), "calls": extras})
    return ModelMessage(parts=tuple(parts), stop=stop, stop_detail=finish or "none", opaque=opaque)


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    return encodable(str(content or ""))


def _call(given: Json, seen_ids: set[str]) -> ToolCall:
    provider_id, function = str(given.get("id") or ""), given["function"]
    arguments = _arguments(function.get("arguments") or {})
    return ToolCall(
        provider_id="" if provider_id in seen_ids else provider_id,
        name=re.sub(r"[^a-zA-Z0-9_-]", "_", str(function.get("name") or "_"))[:64],
        arguments=arguments or {},  # broken ones in the history would make some servers refuse every later request
        unreadable=arguments is None,
    )


def _arguments(given: Any) -> Json | None:
    try:
        arguments = json.loads(given) if isinstance(given, str) else given
        json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _replayed(fields: Json) -> Json:
    return {name: fields[name] for name in _REPLAYED if fields.get(name)}


def read_usage(counts: Any) -> Usage | None:
    if not isinstance(counts, dict):
        return None
    prompt, details = _count(counts, "prompt_tokens"), counts.get("prompt_tokens_details")
    # A gateway may leave thinking out of the completion's count, but not out of the total.
    output = max(_count(counts, "completion_tokens"), _count(counts, "total_tokens") - prompt)
    read = min(prompt, _count(details, "cached_tokens") or _count(counts, "prompt_cache_hit_tokens"))
    written = min(prompt - read, _count(details, "cache_write_tokens"))
    if not prompt or (not output and counts.get("completion_tokens") is None):
        return None
    return Usage(input=prompt - read - written, output=output, cache_read=read, cache_write=written)


def read_cost(counts: Any) -> Decimal | None:
    """OpenRouter states it. With the owner's own upstream key that is only its fee, so it is not used."""
    cost = counts.get("cost") if isinstance(counts, dict) and not counts.get("is_byok") else None
    return Decimal(str(cost)) if isinstance(cost, int | float) and 0 < cost < 1000 else None


def _count(counts: Any, name: str) -> int:
    value = counts.get(name) if isinstance(counts, dict) else None
    return max(value, 0) if isinstance(value, int) else 0
