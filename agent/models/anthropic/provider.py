"""The Anthropic provider. The SDK retries nothing: the ledger decides what is tried again, and when."""

import json

import anthropic
from anthropic.types import Message

from agent.models.anthropic.wire import read_reply, request_body
from agent.models.messages import Json, Opaque, Request, ToolResults, ToolSpec
from agent.models.provider import (
    AccountProblem,
    BadRequest,
    Response,
    Unavailable,
    Usage,
    most_tokens,
    trusted_roots,
    was_delivered,
)
from agent.text.strings import one_line

_SEARCH: Json = {"type": "web_search_20250305", "name": "web_search", "max_uses": 3}
# It opens only URLs that the conversation was given or shown.
_FETCH: Json = {"type": "web_fetch_20250910", "name": "web_fetch", "max_uses": 3, "max_content_tokens": 6000}
_TOKENS_A_SEARCH = 6000  # an estimate: the API sets no bound
_TOKENS_OF_FRAMING = 600
_ABOUT_MONEY = ("credit balance", "billing", "usage limit", "spend")


class AnthropicProvider:
    def __init__(self, name: str, api_key: str, base_url: str, timeout_seconds: float) -> None:
        self._name = name
        self._client = anthropic.AsyncAnthropic(
            api_key=api_key,
            base_url=base_url or None,
            max_retries=0,
            timeout=anthropic.Timeout(timeout_seconds, connect=15),
            http_client=anthropic.DefaultAsyncHttpxClient(verify=trusted_roots()),
        )

    def hosted_tools(self, *, fetch: bool) -> list[ToolSpec]:
        tools = [_SEARCH, _FETCH] if fetch else [_SEARCH]
        return [ToolSpec(name=tool["name"], hosted=Opaque(origin=self._name, data=tool)) for tool in tools]

    def largest_input(self, model: str, request: Request) -> Usage:
        body = request_body(self._name, model, request)
        results = (each for message in request.messages if isinstance(message, ToolResults) for each in message.results)
        images = [len(image.base64) for result in results for image in result.images]
        size = len(json.dumps(body, ensure_ascii=False).encode(errors="replace")) - sum(images)
        hosted = [tool for tool in body.get("tools", ()) if "max_uses" in tool]
        tokens = _TOKENS_OF_FRAMING + most_tokens(size, len(images))
        tokens += sum(tool["max_uses"] * tool.get("max_content_tokens", _TOKENS_A_SEARCH) for tool in hosted)
        rereads = sum(tool["max_uses"] for tool in hosted)  # the model goes on after each use
        searches = sum(tool["max_uses"] for tool in hosted if tool["name"] == _SEARCH["name"])
        return Usage(cache_write=tokens, cache_read=rereads * tokens, searches=searches)

    async def complete(self, model: str, request: Request) -> Response:
        try:
            message: object = await self._client.messages.create(**request_body(self._name, model, request))
        except anthropic.APIStatusError as error:
            raise _classified(error) from None
        except anthropic.APIConnectionError as error:
            timed_out = isinstance(error, anthropic.APITimeoutError)
            detail = "no answer in time (model.timeout_seconds)" if timed_out else "no usable answer"
            raise Unavailable(detail, maybe_billed=was_delivered(error)) from None
        except (anthropic.APIError, ValueError):
            message = None
        if not isinstance(message, Message) or message.content is None or message.usage is None:
            raise Unavailable("no usable answer")
        blocks: list[Json] = [block.to_dict(mode="json", exclude_none=True) for block in message.content]
        # The API writes blank text now and then, and refuses it back.
        content = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
        return Response(read_reply(f"{self._name}:{model}", content, message.stop_reason), _usage(message))

    async def close(self) -> None:
        await self._client.close()


def _usage(message: Message) -> Usage:
    usage = message.usage
    return Usage(
        input=usage.input_tokens or 0,
        output=usage.output_tokens or 0,
        cache_read=usage.cache_read_input_tokens or 0,
        cache_write=usage.cache_creation_input_tokens or 0,
        searches=(usage.server_tool_use and usage.server_tool_use.web_search_requests) or 0,
    )


def _classified(error: anthropic.APIStatusError) -> Exception:
    detail = error.body.get("error") if isinstance(error.body, dict) else None
    status, said = error.status_code, one_line(str(detail.get("message", ""))) if isinstance(detail, dict) else ""
    about_money = any(words in said.lower() for words in _ABOUT_MONEY)
    if status in (401, 402, 403, 404) or (status in (400, 429) and about_money):
        return AccountProblem(f"{status} {said}")
    if status in (400, 413, 422):
        return BadRequest(f"Claude refused the request ({status}): {said}")
    wait = error.response.headers.get("retry-after", "")
    return Unavailable(f"answered {status}", retry_after=min(int(wait), 86400) if wait.isdecimal() else 0)
