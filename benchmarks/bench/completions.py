"""The model in the shape of OpenAI's chat completions, which both peers speak as they are installed."""

import json
import secrets

from agent.sandbox.server import Server
from agent.sandbox.wire import Response

MODEL = "loopback"
_USAGE = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1010}


class Completions:
    """`effect` gives the tool and the arguments with which a job leaves its mark."""

    def __init__(self, model, effect):
        self._model, self._effect = model, effect
        self._server = Server(0, self._answer)
        self.url = f"http://127.0.0.1:{self._server.port}"

    def stop(self):
        self._server.stop()

    def _answer(self, request):
        if request.path == "/v1/models":
            return Response.json({"object": "list", "data": [{"id": MODEL, "object": "model"}]})
        if request.path != "/v1/chat/completions":
            return Response.json({"error": {"message": "not served here"}}, 404)
        body = request.json()
        messages = body["messages"]
        # A request with no tools is housekeeping, such as finding a title, and not the job itself.
        words = json.dumps([each for each in messages if each["role"] == "user"]) if body.get("tools") else ""
        job = self._model.answer(words, len(request.body), any(each["role"] == "tool" for each in messages))
        message, reason = {"role": "assistant", "content": "Hello."}, "stop"
        if job:
            tool, arguments = self._effect(job)
            function = {"name": tool, "arguments": json.dumps(arguments)}
            use = {"index": 0, "id": f"call_{secrets.token_hex(8)}", "type": "function", "function": function}
            message, reason = {"role": "assistant", "content": None, "tool_calls": [use]}, "tool_calls"
        return _streamed(message, reason) if body.get("stream") else _whole(message, reason)


def _envelope(kind, **choice):
    return {"id": "chatcmpl-1", "object": kind, "created": 0, "model": MODEL, "choices": [{"index": 0, **choice}]}


def _whole(message, reason):
    return Response.json(_envelope("chat.completion", message=message, finish_reason=reason) | {"usage": _USAGE})


def _streamed(message, reason):
    chunks = (
        _envelope("chat.completion.chunk", delta=message, finish_reason=None),
        _envelope("chat.completion.chunk", delta={}, finish_reason=reason) | {"usage": _USAGE},
    )
    events = "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))
    return Response(200, events.encode(), {"Content-Type": "text/event-stream"})
