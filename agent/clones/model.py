"""One metered call to Claude. The SDK retries nothing: the ledger decides what is tried again, and when."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

import anthropic
import httpx2
from anthropic.types import Message

from agent.clones.budget import note_overrun, overrun, reserve
from agent.clones.conversation import Json
from agent.clones.prices import cost_of, tokens_in, worst_case
from agent.core.errors import Outage
from agent.core.run import Run
from agent.store.leases import Lease
from agent.store.vitals import Trouble
from agent.text.catalog import Reason, verbatim
from agent.text.strings import one_line
from agent.wiring import Services

_FEWEST_TOKENS = 4096  # thinking counts, so with fewer an answer is likely to be cut off
_CALLS_AT_ONCE = 4
_FASTEST_TOKENS_A_SECOND = 300
_LONGEST_HOLD_RETRIES = 30


class BadRequest(Exception):
    """Claude will never accept this conversation."""


@dataclass(frozen=True)
class Reply:
    content: list[Json]
    stop_reason: str | None
    tokens_in: int
    tokens_out: int
    cost: Decimal

    @property
    def text(self) -> str:
        return text_of(self.content)


def text_of(content: list[Json]) -> str:
    """The words after the last tool result. A cited answer comes in many blocks that join without a gap."""
    last = max((index for index, block in enumerate(content) if block["type"].endswith("_tool_result")), default=-1)
    return "".join(block["text"] for block in content[last + 1 :] if block["type"] == "text").strip()


class Model:
    def __init__(self, client: anthropic.AsyncAnthropic, services: Services, lease: Lease, run: Run | None) -> None:
        self._client = client
        self._services = services
        self._lease = lease
        self._run = run
        self._turns = asyncio.Semaphore(_CALLS_AT_ONCE)

    async def ask(self, request: Json, max_tokens: int) -> Reply:
        services = self._services
        fixed, a_token = worst_case(request, services.settings)
        async with self._turns:
            floor = overrun(services, self._run, request["model"])
            least, most = (max(floor, fixed + a_token * each) for each in (min(_FEWEST_TOKENS, max_tokens), max_tokens))
            hold = await reserve(services, self._lease, self._run, least, most)
            affordable = max_tokens if hold.amount >= most else int((hold.amount - fixed) / a_token)
            began = time.monotonic()
            try:
                message = await self._create(request, affordable)
            except (anthropic.APIError, ValueError) as error:
                unseen = fixed + a_token * int((time.monotonic() - began) * _FASTEST_TOKENS_A_SECOND)
                services.spend.settle(hold, min(hold.amount, unseen) if _may_be_billed(error) else Decimal(0))
                raise self._explained(error) from None
            except BaseException:
                with suppress(Outage):  # it counts in full, and other calls must not wait for it to free money
                    services.spend.settle(hold, hold.amount)
                raise
        usage = message.usage.to_dict()
        cost = cost_of(request["model"], usage, services.settings)
        with suppress(Outage):  # the reply is paid for; unsettled, it only counts as its worst case
            services.spend.settle(hold, cost)
            if cost > hold.amount:
                note_overrun(services, request["model"], cost)
            services.vitals.succeeded("model")
            services.flags.clear("model:refusals")
        blocks: list[Json] = [block.to_dict(mode="json", exclude_none=True) for block in message.content]
        # The API writes blank text now and then, and refuses it back.
        content = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
        return Reply(content, message.stop_reason, sum(tokens_in(usage)), message.usage.output_tokens, cost)

    async def _create(self, request: Json, max_tokens: int) -> Message:
        message: object = await self._client.messages.create(**request, max_tokens=max_tokens)
        if not isinstance(message, Message) or message.content is None or message.usage is None:
            raise ValueError("not a message")
        return message

    def _explained(self, error: Exception) -> Exception:
        services = self._services
        if not isinstance(error, anthropic.APIStatusError):
            timed_out = isinstance(error, anthropic.APITimeoutError)
            reason = "no answer in time (model.timeout_seconds)" if timed_out else "no usable answer"
            services.vitals.failed("model", Trouble(cause=verbatim(f"unavailable: {reason}")))
            return Outage("Claude", reason)
        status, said = error.status_code, _message(error)
        about_money = any(words in said.lower() for words in ("credit balance", "billing", "usage limit", "spend"))
        if status in (401, 402, 403, 404) or (status in (400, 429) and about_money):
            return refusal(services, f"{status} {services.redact(said)}")
        if status in (400, 413, 422):
            return BadRequest(f"Claude refused the request ({status}): {said}")
        services.vitals.failed("model", Trouble(cause=verbatim(f"unavailable: {status}")))
        wait = error.response.headers.get("retry-after", "")
        return Outage("Claude", f"answered {status}", retry_after=min(int(wait), 86400) if wait.isdecimal() else 0)


def refusal(services: Services, reason: str) -> Outage:
    """A bad key, model or bill would refuse every run, so they all back off together."""
    count = int(services.flags.value("model:refusals") or 0)
    services.flags.set("model:refusals", str(min(count + 1, 10)))
    services.vitals.failed(
        "model", Trouble(cause=verbatim(reason), fix=Reason(code="health.fix_claude"), refused_by="model")
    )
    services.vitals.hold_off("model", reason, min(2**count, _LONGEST_HOLD_RETRIES) * services.settings.retry)
    return Outage("Claude", f"refused: {reason}")


def _message(error: anthropic.APIStatusError) -> str:
    detail = error.body.get("error") if isinstance(error.body, dict) else None
    return one_line(str(detail.get("message", ""))) if isinstance(detail, dict) else ""


def _may_be_billed(error: Exception) -> bool:
    """Only a call that reached Claude and whose answer was lost."""
    never_connected = type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError")
    return isinstance(error, anthropic.APIConnectionError) and not never_connected


@cache
def trusted_roots() -> ssl.SSLContext:
    """Reading the certificates takes longer than all else before a run's first request, so it is done once."""
    return httpx2.create_ssl_context()


@asynccontextmanager
async def connect_model(services: Services, lease: Lease, run: Run | None) -> AsyncIterator[Model]:
    settings = services.settings
    if not settings.api_key:
        raise refusal(services, "ANTHROPIC_API_KEY is not set")
    async with anthropic.AsyncAnthropic(
        api_key=settings.api_key,
        base_url=settings.model.base_url or None,
        max_retries=0,
        timeout=anthropic.Timeout(settings.model.timeout_seconds, connect=15),
        http_client=anthropic.DefaultAsyncHttpxClient(verify=trusted_roots()),
    ) as client:
        yield Model(client, services, lease, run)
