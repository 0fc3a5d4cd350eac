"""The provider for any OpenAI-compatible endpoint."""

import openai

from agent.core.settings.providers import PRESETS, ProviderSettings
from agent.models.http import TIMEOUT, connection_failed, header_names_in, trusted_roots
from agent.models.messages import Json, Request, ToolSpec
from agent.models.openai.dialect import PRESET_DIALECTS, Dialect
from agent.models.openai.errors import ApiError, read_error
from agent.models.openai.wire import read_cost, read_reply, read_usage, request_body
from agent.models.provider import Response, Unavailable, Usage
from agent.models.tokens import most_tokens

_BROKE_OFF = ("error", "insufficient_system_resource")


class OpenAiProvider:
    def __init__(self, settings: ProviderSettings) -> None:
        self._settings = settings
        self._dialects: dict[str, Dialect] = {}
        # The SDK takes these from the environment, and would send them to any server.
        inherited = ["OpenAI-Organization", "OpenAI-Project", *header_names_in("OPENAI_CUSTOM_HEADERS")]
        is_openai = settings.base_url == PRESETS["openai"].base_url
        headers: Json = {} if is_openai else dict.fromkeys(inherited, openai.omit)
        api_key = settings.api_key or "none"  # given none, the SDK would send the one in the environment
        self._client = openai.AsyncOpenAI(
            api_key=api_key,
            base_url=settings.base_url,
            default_headers=headers | {"Authorization": f"Bearer {api_key}"},
            max_retries=0,
            timeout=TIMEOUT,
            http_client=openai.DefaultAsyncHttpxClient(verify=trusted_roots()),
        )

    def hosted_tools(self, *, fetch: bool) -> list[ToolSpec]:
        return []

    def largest_input(self, model: str, request: Request) -> Usage:
        return Usage(cache_write=most_tokens(request, request_body(self._settings.name, model, request, Dialect())))

    async def complete(self, model: str, request: Request) -> Response:
        """A refusal costs nothing, so one that names a better way to ask is followed."""
        dialect = self._dialects.get(model) or PRESET_DIALECTS.get(self._settings.preset, Dialect())
        while True:
            body = request_body(self._settings.name, model, request, dialect)
            answer = await self._post(body)
            if not isinstance(answer, ApiError):
                self._dialects[model] = dialect
                return self._read(model, answer)
            adjusted = dialect.adjusted(answer.message, body[dialect.limit_name])
            if adjusted is None or not answer.is_about_the_request:
                raise answer.exception(self._settings.label)
            dialect = adjusted

    async def retirement(self, model: str) -> str:
        return ""

    async def close(self) -> None:
        await self._client.close()

    async def _post(self, body: Json) -> Json | ApiError:
        """The reply as plain JSON, since the SDK's types would drop or mistake what other servers send."""
        extra = {name: value for name, value in body.items() if name not in ("model", "messages")}
        try:
            response = await self._client.chat.completions.with_raw_response.create(
                model=body["model"], messages=body["messages"], extra_body=extra | dict(self._settings.extra_body)
            )
        except openai.APIStatusError as error:
            return read_error(error.status_code, error.body, error.response.headers.get("retry-after", ""))
        except openai.APIConnectionError as error:
            raise connection_failed(error) from None
        try:
            answer: Json = response.http_response.json()
            failed = answer if isinstance(answer, list) or answer.get("error") else answer["choices"][0]
            return read_error(200, failed) if failed is answer or failed.get("error") else answer
        except (ValueError, LookupError, TypeError, AttributeError):  # a web page, or only a busy server's blank lines
            raise Unavailable("its answer is not a model's reply") from None

    def _read(self, model: str, answer: Json) -> Response:
        try:
            message = read_reply(f"{self._settings.name}:{model}", answer["choices"][0])
        except (LookupError, TypeError, AttributeError):
            raise Unavailable("its reply cannot be read", maybe_billed=True) from None
        if message.stop_detail in _BROKE_OFF:
            raise Unavailable("it broke off its reply", maybe_billed=True)
        return Response(message, read_usage(answer.get("usage")), read_cost(answer.get("usage")))
