"""Reserve a call's worst case before it is made, and settle its real cost after."""

import time
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

from agent.core.errors import Outage
from agent.core.settings import Settings
from agent.models.messages import ModelMessage, Request
from agent.models.prices import cost_of, worst_case
from agent.models.provider import AccountProblem, BadRequest, Provider, Unavailable, Usage
from agent.store.spend import Hold

_FEWEST_TOKENS = 4096  # thinking counts, so with fewer an answer is likely to be cut off
_FASTEST_TOKENS_A_SECOND = 300


class Allowance(Protocol):
    """The money that one run may spend. `item` names a model or a paid service."""

    async def reserve(self, item: str, least: Decimal, most: Decimal) -> Hold: ...

    def settle(self, item: str, hold: Hold, cost: Decimal) -> None: ...


@dataclass(frozen=True)
class Reply:
    model: str
    message: ModelMessage
    usage: Usage
    cost: Decimal


async def metered_call(
    provider: Provider, model: str, request: Request, allowance: Allowance, settings: Settings
) -> Reply:
    """With too little money left for `request.max_tokens`, it asks for as many as are affordable."""
    fixed, a_token = worst_case(model, provider.largest_input(model, request), settings)
    least, most = (fixed + a_token * each for each in (min(_FEWEST_TOKENS, request.max_tokens), request.max_tokens))
    hold = await allowance.reserve(model, least, most)
    if hold.amount < most:
        request = request.model_copy(update={"max_tokens": int((hold.amount - fixed) / a_token)})
    began, cost = time.monotonic(), hold.amount  # a call that is cancelled counts in full
    try:
        response = await provider.complete(model, request)
        cost = cost_of(model, response.usage, settings)
    except (Unavailable, AccountProblem, BadRequest) as error:
        unseen = fixed + a_token * int((time.monotonic() - began) * _FASTEST_TOKENS_A_SECOND)
        cost = min(hold.amount, unseen) if isinstance(error, Unavailable) and error.maybe_billed else Decimal(0)
        raise
    finally:
        with suppress(Outage):  # a hold that is never settled only overcounts
            allowance.settle(model, hold, cost)
    return Reply(model, response.message, response.usage, cost)
