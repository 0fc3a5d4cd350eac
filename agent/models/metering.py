"""Reserve a call's worst case before it is made, and settle its real cost after."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Protocol

from agent.core.errors import Outage
from agent.core.settings import Settings
from agent.core.settings.providers import ModelChoice
from agent.models import ollama
from agent.models.context import check_read_whole, fit
from agent.models.messages import ModelMessage, Request
from agent.models.prices import cost_of, worst_case
from agent.models.provider import AccountProblem, BadRequest, Provider, Response, TimedOut, Unavailable, Usage
from agent.store.spend import Hold

_FEWEST_TOKENS = 4096  # thinking counts, so with fewer an answer is likely to be cut off
_FASTEST_TOKENS_A_SECOND = 300


class Allowance(Protocol):
    """The money that one run may spend. `item` names a model or a paid service."""

    async def reserve(self, item: str, least: Decimal, most: Decimal) -> Hold: ...

    def settle(self, item: str, hold: Hold, cost: Decimal, *, confirmed: bool = True) -> None:
        """An unconfirmed cost is the most that a call can have been billed for, when nobody knows."""


@dataclass(frozen=True)
class Reply:
    model: str
    message: ModelMessage
    usage: Usage
    cost: Decimal


async def metered_call(
    provider: Provider, model: ModelChoice, request: Request, allowance: Allowance, settings: Settings
) -> Reply:
    """With too little money left for `request.max_tokens`, it asks for as many as are affordable."""
    request = fit(model, request)
    fixed, a_token = worst_case(model, provider.largest_input(model.id, request), settings)
    least, most = (fixed + a_token * each for each in (min(_FEWEST_TOKENS, request.max_tokens), request.max_tokens))
    hold = await allowance.reserve(model.name, least, most) if most else None  # no cap stops a free model
    cost, confirmed = hold.amount if hold else most, False  # what counts if the call is cancelled or gives no counts
    if cost < most:
        request = request.model_copy(update={"max_tokens": int((cost - fixed) / a_token)})
    began = time.monotonic()
    try:
        response = await complete_in_time(provider, model, request, settings.model.timeout_seconds)
        if response.usage:
            cost, confirmed = cost_of(model, response.usage, settings, response.cost), True
    except (Unavailable, AccountProblem, BadRequest) as error:
        unseen = fixed + a_token * int((time.monotonic() - began) * _FASTEST_TOKENS_A_SECOND)
        cost = min(cost, unseen) if isinstance(error, Unavailable) and error.maybe_billed else Decimal(0)
        raise
    finally:
        if hold:
            with suppress(Outage):  # a hold that is never settled only overcounts
                allowance.settle(model.name, hold, cost, confirmed=confirmed)
    check_read_whole(model, request, response)
    return Reply(model.name, response.message, response.usage or Usage(), cost)


async def complete_in_time(provider: Provider, model: ModelChoice, request: Request, seconds: float) -> Response:
    try:
        async with asyncio.timeout(seconds):
            response = await provider.complete(model.id, request)
    except TimeoutError:
        raise TimedOut from None
    if model.provider.preset == "ollama":
        return replace(response, context_tokens=await ollama.context_tokens(model))
    return response
