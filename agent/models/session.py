"""The models as one run uses them: ask by tier, within the run's allowance, and fall back when a provider fails."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from agent.core.settings import Settings, Tier
from agent.core.settings.providers import ModelChoice
from agent.models.availability import Availability
from agent.models.connect import connect_provider
from agent.models.messages import Request, ToolSpec, UserMessage
from agent.models.metering import Allowance, Reply, metered_call
from agent.models.provider import AccountProblem, BadRequest, Provider, Unavailable

_CALLS_AT_ONCE = 4
_PING = Request(messages=[UserMessage(text="Hi")], max_tokens=1)


class ModelSession:
    def __init__(self, allowance: Allowance, availability: Availability, settings: Settings) -> None:
        self.allowance = allowance
        self._availability = availability
        self._settings = settings
        self._providers: dict[str, Provider] = {}
        self._slots = asyncio.Semaphore(_CALLS_AT_ONCE)

    def hosted_tools(self, tier: Tier, *, fetch: bool) -> list[ToolSpec]:
        """Those of the tier's first choice. A fallback is not offered them."""
        return self._provider(self._settings.models_for(tier)[0]).hosted_tools(fetch=fetch)

    async def ask(self, tier: Tier, request: Request) -> Reply:
        """Raises Outage when no model answers, BadRequest, or whatever the allowance raises at a cap."""
        models = self._settings.models_for(tier)
        async with self._slots:
            for model, setback in self._availability.in_order_to_try(models):
                pinged = False
                try:
                    if setback and setback.needs_ping:
                        with suppress(BadRequest):  # that is an answer too
                            await self._call(model, _PING)
                        pinged = True
                    reply = await self._call(model, request)
                except (Unavailable, AccountProblem) as error:
                    self._availability.failed(model, error, after_ping=pinged)
                else:
                    self._availability.answered(model, first_choice=models[0])
                    return reply
        raise self._availability.none_answered(models)

    async def close(self) -> None:
        for provider in self._providers.values():
            await provider.close()

    async def _call(self, model: ModelChoice, request: Request) -> Reply:
        if model.provider.lacks_key:
            raise AccountProblem("key", f"{model.provider.key_setting} is not set")
        return await metered_call(self._provider(model), model, request, self.allowance, self._settings)

    def _provider(self, model: ModelChoice) -> Provider:
        if model.provider.name not in self._providers:
            self._providers[model.provider.name] = connect_provider(model.provider)
        return self._providers[model.provider.name]


class Models:
    def __init__(self, availability: Availability, settings: Settings) -> None:
        self._availability = availability
        self._settings = settings

    @asynccontextmanager
    async def session(self, allowance: Allowance) -> AsyncIterator[ModelSession]:
        session = ModelSession(allowance, self._availability, self._settings)
        try:
            yield session
        finally:
            await session.close()
