"""An OpenAI-compatible endpoint, played by the same script as Claude.

`/v1` is the plain API. `/NAME/v1` adds the habits of one of DIALECTS, as its users have reported them.
"""

import hashlib
import json
import secrets
from collections.abc import Callable
from functools import partial

from agent.sandbox import openai_rules
from agent.sandbox.claude import BYTES_PER_TOKEN, IMAGE_TOKENS, THOUGHT, Claude
from agent.sandbox.script import ModelRequest, Reply, blocks, say
from agent.sandbox.wire import Clock, Json, Refusal, Request, Response, Route

DIALECTS = ("openai", "deepseek", "qwen", "kimi", "gemini", "openrouter", "ollama", "llamacpp")
_FINISH = {"end_turn": "stop", "tool_use": "tool_calls", "max_tokens": "length", "refusal": "content_filter"}


class OpenAi:
    api_key = "sk-sandbox-openai-dummy"

    def __init__(self, clock: Clock, claude: Claude, root_url: Callable[[], str]) -> None:
        self.requests: list[ModelRequest] = []  # Those that reached the script. They are in `claude.requests` too.
        self.rejected: list[str] = []  # Why each of the others was refused.
        self.headers: dict[str, str] = {}  # Of the latest request.
        self.embedded: list[str] = []  # Every text that was sent to be embedded.
        self.topics: list[tuple[str, ...]] = []  # Texts that hold words of one topic get the same embedding.
        self.context_tokens = 1_000_000
        self.unknown_models: set[str] = set()
        self.alter: Callable[[Json], Json | Response] = lambda answer: answer  # To play a faulty gateway.
        self._clock, self._claude, self._root_url = clock, claude, root_url
        self.transcripts: dict[bytes, str] = {}  # What it hears in each recording.
        self._loaded = ""

    @property
    def url(self) -> str:
        return f"{self._root_url()}/v1"

    def settings(self, dialect: str = "", name: str = "", **provider: object) -> dict[str, Json]:
        """The sections that make it a home's only model, for `write_home`."""
        name, url = name or dialect or "local", f"{self._root_url()}/{dialect}/v1" if dialect else self.url
        prices = {"big": {"input": 2, "output": 10}, "small": {"input": 0.1, "output": 0.5}}
        return {
            "providers": {name: {"api": "openai", "base_url": url, "api_key": self.api_key, **provider}},
            "model": {"deep": f"{name}:big", "light": f"{name}:small", "prices": prices},
        }

    def routes(self) -> list[Route]:
        return [
            Route("openai.chat", "POST", "/v1/chat/completions", partial(self._create, "")),
            *(Route(f"openai.{d}", "POST", f"/{d}/v1/chat/completions", partial(self._create, d)) for d in DIALECTS),
            Route("openai.transcribe", "POST", "/v1/audio/transcriptions", self._transcribe),
            Route("openai.embeddings", "POST", "/v1/embeddings", self._embed),
            Route("ollama.ps", "GET", "/ollama/api/ps", self._running),
        ]

    def _transcribe(self, request: Request) -> Json:
        if request.bearer != self.api_key:
            raise Refusal(401, "Incorrect API key provided.", "invalid_api_key")
        fields = request.form()
        name, recording = fields.get("file", ("", b""))
        is_audio = name.endswith((".flac", ".m4a", ".mp3", ".mp4", ".ogg", ".wav", ".webm"))
        if not (fields.get("model") and is_audio and recording in self.transcripts):
            raise Refusal(400, "Invalid file format.", "invalid_request_error")
        return {"text": self.transcripts[recording]}

    def _embed(self, request: Request) -> Json:
        if request.bearer != self.api_key:
            raise Refusal(401, "Incorrect API key provided.", "invalid_api_key")
        body = request.json()
        texts = [body["input"]] if isinstance(body.get("input"), str) else body.get("input")
        if not (body.get("model") and texts and len(texts) <= 2048 and all(texts)):
            raise Refusal(400, "'$.input' is invalid.", "invalid_request_error")
        self.embedded += texts
        data = [{"object": "embedding", "index": at, "embedding": self._vector(text)} for at, text in enumerate(texts)]
        return {"object": "list", "model": body["model"], "data": data, "usage": {"prompt_tokens": _tokens(texts)}}

    def _vector(self, text: str) -> list[float]:
        """Random directions in many dimensions are all but unrelated."""
        topic = next((words[0] for words in self.topics if any(word in text for word in words)), text)
        return [byte / 255 - 0.5 for byte in hashlib.shake_128(topic.encode()).digest(512)]

    def _running(self, request: Request) -> Json:
        return {"models": [{"name": f"{self._loaded}:latest", "context_length": self.context_tokens}]}

    def _create(self, dialect: str, request: Request) -> Json | Response:
        self.headers, body = request.headers, request.json()
        if request.bearer != self.api_key and dialect not in ("ollama", "llamacpp"):
            raise Refusal(401, "Incorrect API key provided.", "invalid_api_key")
        if body.get("model") in self.unknown_models:
            raise Refusal(404, f"The model `{body['model']}` does not exist.", "model_not_found")
        try:
            openai_rules.check(body, dialect, _signature)
            prompt_tokens = self._read(body, dialect)
        except Refusal as refusal:
            self.rejected.append(refusal.message)
            raise
        asked = ModelRequest(_as_messages(body), len(request.body), self._clock(), sent=body)
        self.requests.append(asked)
        self._claude.requests.append(asked)
        self._loaded = body["model"]
        reply = self._claude.script(asked)
        return self.alter(_completion(asked, say(reply) if isinstance(reply, str) else reply, dialect, prompt_tokens))

    def _read(self, body: Json, dialect: str) -> int:
        parts = [part for message in body["messages"] for part in blocks(message.get("content"))]
        images = [part for part in parts if part["type"] == "image_url"]
        tokens = _tokens([body["messages"], body.get("tools")]) - sum(map(_tokens, images)) + IMAGE_TOKENS * len(images)
        if tokens <= self.context_tokens or dialect == "ollama":  # Ollama cuts the prompt and says nothing.
            return min(tokens, self.context_tokens)
        if dialect == "llamacpp":
            raise Refusal(400, f"request ({tokens} tokens) exceeds the available context size, try increasing it")
        raise Refusal(400, f"This model's maximum context length is {self.context_tokens}.", "context_length_exceeded")


def _as_messages(body: Json) -> Json:
    """In the shape of the Messages API, which is what a script reads."""
    messages: list[Json] = []
    system = ""
    for message in body["messages"]:
        role, content = message["role"], blocks(message.get("content"))
        if role == "system":
            system = message["content"]
            continue
        for call in message.get("tool_calls", ()):
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            content.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
        if role == "tool":
            text = message["content"].removeprefix("Error: ")
            result = {"tool_use_id": message["tool_call_id"], "content": text, "is_error": text != message["content"]}
            role, content = "user", [{"type": "tool_result", **result}]
        if messages and messages[-1]["role"] == role == "user":
            messages[-1]["content"] += content
        else:
            messages.append({"role": role, "content": content})
    functions = [tool["function"] for tool in body.get("tools", ())]
    tools = [
        {"name": f["name"], "description": f.get("description"), "input_schema": f["parameters"]} for f in functions
    ]
    limit = body.get("max_tokens") or body.get("max_completion_tokens")
    return {"model": body["model"], "max_tokens": limit, "system": system, "tools": tools, "messages": messages}


def _completion(asked: ModelRequest, reply: Reply, dialect: str, prompt_tokens: int) -> Json:
    uses = [block for block in reply.content if block["type"] == "tool_use"]
    text = "".join(block["text"] for block in reply.content if block["type"] == "text")
    message: Json = {"role": "assistant", "content": text or None}
    if uses:
        message["tool_calls"] = [_call(use, index, dialect, asked.model) for index, use in enumerate(uses)]
    if dialect in ("deepseek", "kimi"):
        message["reasoning_content"] = THOUGHT
    finish = _FINISH.get(reply.stop_reason or "", reply.stop_reason)
    if finish == "auto":
        finish = "tool_calls" if uses and dialect != "gemini" else "stop"
    limit = asked.sent.get("max_tokens") if dialect == "ollama" else asked.body["max_tokens"]
    written = reply.usage.get("output_tokens", min(_tokens(message), limit or _tokens(message)))
    read = reply.usage.get("input_tokens", prompt_tokens)
    usage: Json = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    if dialect == "openrouter":
        usage["cost"] = round((read + written) * 1e-6, 6)
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return {"id": "chatcmpl-1", "object": "chat.completion", "model": asked.model, "choices": [choice], "usage": usage}


def _call(use: Json, index: int, dialect: str, model: str) -> Json:
    """A script's `input` may be a string, which is sent as it is."""
    ids = {"gemini": "", "kimi": f"functions.{use['name']}:{index}"}
    arguments = use["input"] if isinstance(use["input"], str) else json.dumps(use["input"])
    call: Json = {
        "id": use.get("id", ids.get(dialect, f"call_{secrets.token_hex(12)}")),
        "type": "function",
        "function": {"name": use["name"], "arguments": arguments},
    }
    if dialect == "gemini" and index == 0:
        call["extra_content"] = {"google": {"thought_signature": _signature(model, use["name"])}}
    return call


def _signature(model: str, tool: str) -> str:
    return hashlib.sha256(f"{model} {tool}".encode()).hexdigest()


def _tokens(value: object) -> int:
    return -(-len(json.dumps(value, ensure_ascii=False).encode(errors="replace")) // BYTES_PER_TOKEN)
