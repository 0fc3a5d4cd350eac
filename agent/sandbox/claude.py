"""Claude's Messages API, with a script in place of the model."""

import base64
import hashlib
import json
import re
import secrets
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta

from agent.sandbox import rules
from agent.sandbox.script import ModelRequest, Reply, Script, blocks, passing_probes, say, steps
from agent.sandbox.wire import Clock, Json, Refusal, Request, Route

BYTES_PER_TOKEN, IMAGE_TOKENS = 4, 1600
MAX_REQUEST_BYTES, MAX_INPUT_TOKENS = 32 * 2**20, 1_000_000
MIN_CACHED_TOKENS, CACHE_LIFE = 512, timedelta(minutes=5)
PDF_PAGE_TOKENS = 2500
WEB_TOOLS = ("web_search_20250305", "web_fetch_20250910", "web_search_20260318", "web_fetch_20260318")
THOUGHT = "Following the script."


@dataclass(frozen=True)
class Prefix:
    """The request up to and including one block."""

    digest: str
    tokens: int
    marked: bool


class Claude:
    def __init__(self, clock: Clock, api_key: str) -> None:
        self.script: Script = passing_probes(steps())
        self.requests: list[ModelRequest] = []  # Those that reached the script.
        self.rejected: list[str] = []  # Why each of the others got a 400.
        self.models: dict[str, Json] = {"claude-haiku-5-5": {}, "claude-sonnet-5-6": {}}  # Overrides, as retires_at.
        self.workspace_id = ""  # When set, the key belongs to no one workspace, and a request must name this.
        self.web_tools = set(WEB_TOOLS)  # The versions that the models take.
        self._replies: dict[str, list[list[Json]]] = {}  # By the signature of their thinking.
        self._clock, self._api_key = clock, api_key
        self._paused: set[str] = set()
        self._cache: dict[str, datetime] = {}
        self._lock = threading.Lock()

    def routes(self) -> list[Route]:
        return [
            Route("claude.messages", "POST", "/v1/messages", self._create),
            Route("claude.models", "GET", "/v1/models/([^/]+)", self._model),
        ]

    def authorize(self, request: Request) -> None:
        if self._api_key not in (request.bearer, request.headers.get("x-api-key")):
            raise Refusal(401, "invalid API key")
        rules.require("anthropic-version" in request.headers, "anthropic-version: header is required")
        if self.workspace_id:
            given = request.headers.get("anthropic-workspace-id")
            rules.require(
                given, "anthropic-workspace-id is required when authenticating with an identity-linked API key"
            )
            rules.require(given == self.workspace_id, "anthropic-workspace-id header must be a valid workspace ID.")

    def _model(self, request: Request, id: str) -> Json:
        if id not in self.models:
            raise Refusal(404, f"model: {id}")
        return {
            "type": "model",
            "id": id,
            "display_name": id,
            "created_at": "2026-01-01T00:00:00Z",
            "lifecycle": "active",
            "retires_at": None,
            "max_input_tokens": MAX_INPUT_TOKENS,
            "max_tokens": rules.MAX_OUTPUT_TOKENS,
        } | self.models[id]

    def _create(self, request: Request) -> Json:
        if len(request.body) > MAX_REQUEST_BYTES:
            raise Refusal(413, "Request exceeds the maximum allowed number of bytes")
        body = request.json()
        prefixes = self._admit(body)
        self._model(request, body["model"])
        asked = ModelRequest(body, len(request.body), self._clock())
        self.requests.append(asked)
        reply = self.script(asked)
        return self._message(body, prefixes, say(reply) if isinstance(reply, str) else reply)

    def _admit(self, body: Json) -> list[Prefix]:
        try:
            try:
                rules.check(body)
                prefixes, last = _prefixes(body), body["messages"][-1]
                self._check_web_tools(body)
                self._check_unchanged(body)
                resumes = any(block.get("signature") in self._paused for block in blocks(last["content"]))
            except (KeyError, TypeError, AttributeError) as error:
                raise Refusal(400, f"A field is missing or of the wrong type: {error}") from None
            rules.require(last["role"] == "user" or resumes, "This model does not support assistant message prefill")
            rules.require(prefixes[-1].tokens <= MAX_INPUT_TOKENS, "prompt is too long")
        except Refusal as refusal:
            self.rejected.append(refusal.message)
            raise
        return prefixes

    def _check_web_tools(self, body: Json) -> None:
        for kind in {tool.get("type") or "custom" for tool in body.get("tools", ())} - {"custom"}:
            rules.require(kind in self.web_tools, f"'{body['model']}' does not support tool types: {kind}.")

    def _check_unchanged(self, body: Json) -> None:
        for content in (blocks(message["content"]) for message in body["messages"]):
            for index, block in enumerate(content):
                if written := self._replies.get(block.get("signature", "")):
                    replayed = list(map(_plain, content[index:]))
                    unchanged = any(replayed[: len(reply)] == reply for reply in written)
                    rules.require(unchanged, "A reply with thinking blocks cannot be modified")

    def _message(self, body: Json, prefixes: list[Prefix], reply: Reply) -> Json:
        content = [dict(block) for block in blocks(reply.content)]
        if not content or content[0]["type"] != "thinking":
            content.insert(0, {"type": "thinking", "thinking": THOUGHT})
        for block in content:
            if block["type"] == "thinking":
                block["signature"] = _signature(prefixes[-1], block["thinking"])
            elif block["type"].endswith("tool_use"):
                block.setdefault(
                    "id", f"{'toolu' if block['type'] == 'tool_use' else 'srvtoolu'}_{secrets.token_hex(12)}"
                )
        stop_reason = reply.stop_reason
        if stop_reason == "auto":
            stop_reason = "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn"
        elif stop_reason == "pause_turn":
            self._paused.add(content[0]["signature"])
        self._replies.setdefault(content[0]["signature"], []).append(list(map(_plain, content)))
        usage = self._input(body, prefixes)
        usage["input_tokens"] += sum(_tokens(block) for block in content if _pdf_in(block))  # It read what it fetched.
        written = min(sum(_tokens(block) for block in content if not _pdf_in(block)), body["max_tokens"])
        return {
            "id": f"msg_{secrets.token_hex(12)}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": stop_reason,
            "stop_sequence": None,
            "usage": usage | {"output_tokens": written} | (reply.usage or {}),
        }

    def _input(self, body: Json, prefixes: list[Prefix]) -> Json:
        """Read the longest prefix that is cached, and write up to the last marker."""
        marks = [prefix for prefix in prefixes if prefix.marked] + (prefixes[-1:] if body.get("cache_control") else [])
        marks = [mark for mark in marks if mark.tokens >= MIN_CACHED_TOKENS]
        reach, now = marks[-1].tokens if marks else 0, self._clock()
        with self._lock:
            self._cache = {digest: end for digest, end in self._cache.items() if end > now}
            hits = [prefix for prefix in prefixes if prefix.tokens <= reach and prefix.digest in self._cache]
            self._cache |= {prefix.digest: now + CACHE_LIFE for prefix in hits[-1:] + marks}
        read = hits[-1].tokens if hits else 0
        return {
            "input_tokens": prefixes[-1].tokens - reach,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": reach - read,
        }


def _prefixes(body: Json) -> list[Prefix]:
    """Hash the request block by block, and hold each replayed thinking block to the history before its message."""
    digest = hashlib.sha256(body["model"].encode())
    prefixes = [Prefix(digest.hexdigest(), 0, False)]
    sections = [("tools", body.get("tools")), ("system", body.get("system") or None)]
    for role, content in sections + [(message["role"], message["content"]) for message in body["messages"]]:
        before = prefixes[-1]
        for block in blocks(content):
            if block.get("type") == "thinking":
                # The second form is a paused turn and its continuation, sent back as one message.
                valid = block["signature"] in (_signature(past, block["thinking"]) for past in (before, prefixes[-1]))
                rules.require(valid, "Invalid signature in thinking block: it, or the conversation before it, changed")
            plain = _plain(block)
            digest.update(json.dumps([role, plain], sort_keys=True).encode())
            prefixes.append(
                Prefix(digest.hexdigest(), prefixes[-1].tokens + _tokens(plain), bool(block.get("cache_control")))
            )
    return prefixes


def _plain(block: Json) -> Json:
    return {key: value for key, value in block.items() if key != "cache_control" and value is not None}


def _pdf_in(block: Json) -> bytes:
    fetched = block["content"].get("content", {}) if block.get("type") == "web_fetch_tool_result" else {}
    source = fetched.get("source", {})
    return base64.b64decode(source["data"]) if source.get("media_type") == "application/pdf" else b""


def _signature(history: Prefix, thought: str) -> str:
    return hashlib.sha256(f"{history.digest}{thought}".encode()).hexdigest()


def _tokens(block: Json) -> int:
    if pdf := _pdf_in(block):
        return PDF_PAGE_TOKENS * max(1, len(re.findall(rb"/Type\s*/Page\b", pdf)))
    match block.get("type"):
        case "image":
            return IMAGE_TOKENS
        case "tool_result":
            return 10 + sum(map(_tokens, blocks(block.get("content"))))
    return -(-len(json.dumps(block, ensure_ascii=False).encode(errors="replace")) // BYTES_PER_TOKEN)
