"""The Anthropic provider. The SDK retries nothing: the ledger decides what is tried again, and when."""

from contextlib import suppress

import anthropic
from anthropic.types import Message

from agent.core.settings.providers import ANTHROPIC, ProviderSettings
from agent.models.anthropic.errors import classify
from agent.models.anthropic.wire import read_reply, request_body, without_files
from agent.models.http import TIMEOUT, connection_failed, header_names_in, trusted_roots
from agent.models.messages import Json, ModelMessage, Opaque, Request, ToolSpec
from agent.models.provider import Response, Unavailable, Usage
from agent.models.tokens import most_tokens

_SEARCH, _FETCH = "web_search", "web_fetch"
_USES = 3  # of each web tool in one call
_TOKENS_A_USE = 6000  # for a search an estimate: the API sets no bound


class AnthropicProvider:
    def __init__(self, settings: ProviderSettings) -> None:
        self._settings = settings
        inherited = [] if settings.name == ANTHROPIC else header_names_in("ANTHROPIC_CUSTOM_HEADERS")
        headers: Json = dict.fromkeys(inherited, anthropic.omit)
        if settings.workspace_id:
            headers["anthropic-workspace-id"] = settings.workspace_id
        self._client = anthropic.AsyncAnthropic(
            api_key=settings.api_key or "none",  # given none, the SDK would send the one in the environment
            base_url=settings.base_url.rstrip("/").removesuffix("/v1") or None,
            default_headers=headers,
            max_retries=0,
            open_telemetry=False,  # a variable in the environment could put the owner's text into spans
            timeout=TIMEOUT,
            http_client=anthropic.DefaultAsyncHttpxClient(verify=trusted_roots()),
        )

    def hosted_tools(self, *, fetch: bool) -> list[ToolSpec]:
        """The fetch tool opens only URLs that the conversation was given or shown."""
        tools: dict[str, Json] = {}
        for version in self._settings.web_tools:
            name = version.rpartition("_")[0]
            limit = {"max_content_tokens": _TOKENS_A_USE} if name == _FETCH else {}
            tools[name] = {"type": version, "name": name, "max_uses": _USES, **limit}
        offered = [name for name in tools if fetch or name != _FETCH]
        return [ToolSpec(name=name, hosted=Opaque(origin=self._settings.name, data=tools[name])) for name in offered]

    def largest_input(self, model: str, request: Request) -> Usage:
        body = request_body(self._settings.name, model, request)
        hosted = [tool for tool in body.get("tools", ()) if "max_uses" in tool]
        uses = sum(tool["max_uses"] for tool in hosted)
        tokens = most_tokens(request, without_files(body)) + _tokens_of_files(request) + uses * _TOKENS_A_USE
        searches = sum(tool["max_uses"] for tool in hosted if tool["name"] == _SEARCH)
        return Usage(cache_write=tokens, cache_read=uses * tokens, searches=searches)  # it reads on after each use

    async def complete(self, model: str, request: Request) -> Response:
        body = request_body(self._settings.name, model, request)
        try:
            message: object = await self._client.messages.create(**body, extra_body=self._settings.extra_body or None)
        except anthropic.APIStatusError as error:
            raise classify(error, self._settings.label) from None
        except anthropic.APIConnectionError as error:
            raise connection_failed(error) from None
        except (anthropic.APIError, ValueError):
            message = None
        if not isinstance(message, Message) or message.content is None:
            raise Unavailable("its answer is not a model's reply")
        content, usage = [block.to_dict(mode="json") for block in message.content], _usage(message)
        origin, billed = f"{self._settings.name}:{model}", usage.prompt if usage else 0
        return Response(read_reply(origin, content, message.stop_reason, billed_tokens=billed), usage)

    async def retirement(self, model: str) -> str:
        with suppress(anthropic.APIError, ValueError):  # compatible servers need not have this route
            return str(getattr(await self._client.models.retrieve(model), "retires_at", None) or "")[:10]
        return ""

    async def close(self) -> None:
        await self._client.close()


def _usage(message: Message) -> Usage | None:
    counted = message.usage
    usage = counted and Usage(
        input=counted.input_tokens or 0,
        output=counted.output_tokens or 0,
        cache_read=counted.cache_read_input_tokens or 0,
        cache_write=counted.cache_creation_input_tokens or 0,
        searches=(counted.server_tool_use and counted.server_tool_use.web_search_requests) or 0,
    )
    return usage if usage and usage != Usage() else None


def _tokens_of_files(request: Request) -> int:
    """A fetched PDF is billed by its pages, not its bytes. The call that fetched it was billed for at least as much."""
    replies = (each.opaque.data for each in request.messages if isinstance(each, ModelMessage) and each.opaque)
    return sum(reply.get("billed_tokens") or _TOKENS_A_USE for reply in replies if without_files(reply) != reply)
