"""The requests that OpenAI-compatible endpoints refuse: all of them, and then each dialect."""

import json
import re
from collections.abc import Callable

from agent.sandbox.rules import require
from agent.sandbox.script import blocks
from agent.sandbox.wire import Json, Refusal

PARAMETERS = {
    *("model", "messages", "tools", "tool_choice", "max_tokens", "max_completion_tokens"),
    *("reasoning_effort", "temperature", "top_p", "seed", "stop", "user"),
}
FIELDS = {"role", "content", "tool_calls", "tool_call_id", "name"}
DEEPSEEK_MAX_TOKENS = 8192


def check(body: Json, dialect: str, signature: Callable[[str, str], str]) -> None:
    try:
        for name in body:
            known = name in PARAMETERS or (name, dialect) == ("enable_thinking", "qwen")
            require(known, f"Unrecognized request argument supplied: {name}")
        require(body["model"] and body["messages"], "model and messages are required")
        require(body.get("tools") != [], "Invalid 'tools': empty array")
        _tools(body.get("tools", []))
        _messages(body["messages"], dialect)
        _dialect(body, dialect, signature)
    except (KeyError, TypeError, AttributeError) as error:
        raise Refusal(400, f"A field is missing or of the wrong type: {error}") from None


def _tools(tools: list[Json]) -> None:
    for tool in tools:
        require(tool["type"] == "function", "Invalid value for a tool's type: only 'function' is supported")
        function, schema = tool["function"], tool["function"]["parameters"]
        require(re.fullmatch("[a-zA-Z0-9_-]{1,64}", function["name"]), "Invalid function name")
        require(schema.get("type") == "object", "Invalid schema: it must be of type object")
        is_closed = schema.get("additionalProperties") is False and set(schema.get("required", ())) == set(
            schema.get("properties", ())
        )
        require(is_closed or not function.get("strict"), "Invalid schema: strict needs a closed object, all required")


def _messages(messages: list[Json], dialect: str) -> None:
    fields = FIELDS | ({"reasoning_content"} if dialect in ("deepseek", "kimi") else set())
    unanswered: list[str] = []
    for message in messages:
        role, calls = message["role"], message.get("tool_calls", ())
        require(role in ("system", "user", "assistant", "tool"), f"Invalid role {role}")
        require(set(message) <= fields, f"Additional properties are not allowed: {len(set(message) - fields)} found")
        require(message.get("content") or calls, "A message needs content or tool_calls")
        for part in blocks(message.get("content")):
            require(part["type"] == "text" or (part["type"], role) == ("image_url", "user"), "Invalid content part")
        if role == "tool":
            require(message["tool_call_id"] in unanswered, "A tool message must answer a preceding tool call")
            unanswered.remove(message["tool_call_id"])
            continue
        require(not unanswered, "tool_calls must be followed by a tool message for each id")
        unanswered = [call["id"] for call in calls]
        require(all(unanswered) and len(set(unanswered)) == len(calls), "Tool call ids must be unique and not empty")
        for call in calls:
            require("extra_content" not in call or dialect == "gemini", "Unknown field in a tool call")
            try:
                json.loads(call["function"]["arguments"])
            except ValueError:
                raise Refusal(500 if dialect == "llamacpp" else 400, "Failed to parse tool call arguments") from None
    require(not unanswered and messages[-1]["role"] != "assistant", "The last message must be a user's or a tool's")


def _dialect(body: Json, dialect: str, signature: Callable[[str, str], str]) -> None:
    calling = [message for message in body["messages"] if message.get("tool_calls")]
    if dialect == "openai":
        require("max_tokens" not in body, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        reasons = body.get("tools") and body.get("reasoning_effort") != "none"
        require(not reasons, "Function tools with reasoning_effort are not supported here. Set it to 'none'.")
    if dialect in ("deepseek", "kimi"):
        require(all(each.get("reasoning_content") for each in calling), "reasoning_content must be passed back")
    if dialect == "deepseek":
        limit = f"Invalid max_tokens value, the valid range of max_tokens is [1, {DEEPSEEK_MAX_TOKENS}]"
        require(body.get("max_tokens", 1) <= DEEPSEEK_MAX_TOKENS, limit)
        kinds = {part["type"] for message in body["messages"] for part in blocks(message.get("content"))}
        require("image_url" not in kinds, "unknown variant `image_url`, expected `text`")
    if dialect == "qwen":
        require(body.get("enable_thinking") is False, "enable_thinking must be set to false for non-streaming calls")
    for call in (message["tool_calls"][0] for message in calling if dialect == "gemini"):
        given = call.get("extra_content", {}).get("google", {}).get("thought_signature")
        require(given, "Function call is missing a thought_signature")
        valid = (signature(body["model"], call["function"]["name"]), "skip_thought_signature_validator")
        require(given in valid, "Corrupted thought signature")
