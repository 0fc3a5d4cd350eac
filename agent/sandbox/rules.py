"""The mistakes to which the Messages API answers 400."""

import re
from typing import Any

from agent.sandbox.script import blocks
from agent.sandbox.wire import Json, Refusal

PARAMETERS = {
    *("model", "max_tokens", "messages", "system", "tools", "tool_choice", "thinking", "output_config", "stream"),
    *(
        "cache_control",
        "metadata",
        "stop_sequences",
        "service_tier",
        "container",
        "diagnostics",
        "inference_geo",
        "speed",
    ),
}
EFFORTS = (None, "low", "medium", "high", "xhigh", "max")
IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
MAX_OUTPUT_TOKENS, MAX_CACHE_MARKERS, MAX_IMAGE_BYTES = 128_000, 4, 5 * 2**20


def require(condition: Any, message: str) -> None:
    if not condition:
        raise Refusal(400, message)


def check(body: Json) -> None:
    _parameters(body)
    _tools(body.get("tools", []))
    system = blocks(body.get("system") or None)
    for block in system:
        _block(block, "system")
    _messages(body["messages"])
    content = [block for message in body["messages"] for block in blocks(message["content"])]
    markers = sum(bool(part.get("cache_control")) for part in [body, *body.get("tools", []), *system, *content])
    require(markers <= MAX_CACHE_MARKERS, f"A maximum of {MAX_CACHE_MARKERS} blocks with cache_control may be provided")


def _parameters(body: Json) -> None:
    for name in body:
        require(name in PARAMETERS, f"{name}: Extra inputs are not permitted")
    for name in ("model", "max_tokens", "messages"):
        require(body.get(name), f"{name}: Field required")
    most = body["max_tokens"]
    require(isinstance(most, int) and 0 < most <= MAX_OUTPUT_TOKENS, f"max_tokens: must be 1 to {MAX_OUTPUT_TOKENS}")
    require(not body.get("stream"), "stream: the sandbox does not stream")
    thinking = body.get("thinking", {"type": "adaptive"})
    require(thinking["type"] == "adaptive" and "budget_tokens" not in thinking, "thinking: only adaptive is supported")
    require(body.get("output_config", {}).get("effort") in EFFORTS, "output_config.effort: unknown level")
    if body.get("tool_choice", {}).get("type") in ("any", "tool"):
        require("sonnet" not in body["model"], "tool_choice: this model does not support forced tool use")
        require(body.get("tools"), "tool_choice: may only be forced when tools are given")


def _tools(tools: list[Json]) -> None:
    require(len({tool["name"] for tool in tools}) == len(tools), "tools: Tool names must be unique")
    for index, tool in enumerate(tools):
        require(
            re.fullmatch("[a-zA-Z0-9_-]{1,64}", tool["name"]), f"tools.{index}.name: must match [a-zA-Z0-9_-]{{1,64}}"
        )
        if tool.get("type") in (None, "custom"):
            schema, where = tool["input_schema"], f"tools.{index}.input_schema"
            require(
                not {"oneOf", "anyOf", "allOf"} & set(schema), f"{where}: no oneOf, allOf or anyOf at the top level"
            )
            require(schema.get("type") == "object", f"{where}.type: Input should be 'object'")


def _messages(messages: list[Json]) -> None:
    seen: set[str] = set()
    asked: list[str] = []
    for index, message in enumerate(messages):
        where, role, content = f"messages.{index}", message["role"], blocks(message["content"])
        require(role in ("user", "assistant") and len(message) == 2, f"{where}: takes only a role and content")
        require(content, f"{where}: all messages must have non-empty content")
        is_replayed = role == "assistant" and any(b["type"] == "thinking" or b.get("citations") for b in content)
        for block in content:
            if not (is_replayed and block["type"] == "text"):  # The model's own blank text comes back unchanged.
                _block(block, where)
            for citation in block.get("citations") or () if block["type"] == "text" else ():
                require("title" in citation or "url" not in citation, f"{where}: citation title: Field required")
            barred = ("tool_use", "thinking") if role == "user" else ("tool_result",)
            require(block["type"] not in barred, f"{where}: a {role} message cannot hold {block['type']}")
        answered = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        require(sorted(answered) == sorted(asked), f"{where}: each tool_use needs one tool_result in the next message")
        leading = all(block["type"] == "tool_result" for block in content[: len(answered)])
        require(leading, f"{where}: tool_result blocks must come first")
        asked = [block["id"] for block in content if block["type"] == "tool_use"]
        require(len(set(asked) - seen) == len(asked), f"{where}: tool_use ids must be unique")
        seen.update(asked)
    require(not asked, "messages: each tool_use needs one tool_result in the next message")


def _block(block: Json, where: str) -> None:
    match block["type"]:
        case "text":
            require(block["text"].strip(), f"{where}: text content blocks must contain non-whitespace text")
        case "image" if block["source"]["type"] == "base64":
            require(block["source"]["media_type"] in IMAGE_TYPES, f"{where}: unsupported image media_type")
            require(0 < len(block["source"]["data"]) <= MAX_IMAGE_BYTES, f"{where}: the image is empty or exceeds 5 MB")
        case "tool_use":
            require(isinstance(block["input"], dict), f"{where}: tool_use input must be an object")
        case "tool_result":
            require(block.get("content") or not block.get("is_error"), f"{where}: an error result cannot be empty")
            for inner in blocks(block.get("content") or None):
                _block(inner, where)
