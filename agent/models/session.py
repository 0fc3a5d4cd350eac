"""The models as one run uses them: ask by tier, within the run's allowance."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agent.core.settings import Settings, Tier
from agent.models.availability import Availability
from agent.models.connect import connect_provider
from agent.models.messages import Request, ToolSpec
from agent.models.metering import Allowance, Reply, metered_call
from agent.models.provider import AccountProblem, Provider, Unavailable

_CALLS_AT_ONCE = 4


class ModelSession:
    def __init__(
        self, provider: Provider, allowance: Allowance, availability: Availability, settings: Settings
    ) -> None:
        self._provider = provider
        self._allowance = allowance
        self._availability = availability
        self._settings = settings
        self._slots = asyncio.Semaphore(_CALLS_AT_ONCE)

    def hosted_tools(self, tier: Tier, *, fetch: bool) -> list[ToolSpec]:
        return self._provider.hosted_tools(fetch=fetch)

    async def ask(self, tier: Tier, request: Request) -> Reply:
        """Raises Outage, BadRequest, or whatever the allowance raises at a cap."""
        model = getattr(self._settings.model, tier)
        try:
            async with self._slots:
                reply = await metered_call(self._provider, model, request, self._allowance, self._settings)
        except (Unavailable, AccountProblem) as error:
            raise self._availability.failed(error) from None
        self._availability.succeeded()
        return reply


class Models:
    def __init__(self, availability: Availability, settings: Settings) -> None:
        self._availability = availability
        self._settings = settings

    @asynccontextmanager
    async def session(self, allowance: Allowance) -> AsyncIterator[ModelSession]:
        try:
            provider = connect_provider(self._settings)
        except AccountProblem as error:
            raise self._availability.failed(error) from None
        try:
            yield ModelSession(provider, allowance, self._availability, self._settings)
        finally:
            await provider.close()
