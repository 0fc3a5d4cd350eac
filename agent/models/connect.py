"""Build a provider from its settings. Its SDK is imported only then."""

import asyncio
from importlib import import_module

from agent.core.settings import Settings
from agent.core.settings.providers import ProviderSettings
from agent.models.http import trusted_roots
from agent.models.prices import has_price
from agent.models.provider import Provider


def connect_provider(provider: ProviderSettings) -> Provider:
    if provider.api == "anthropic":
        from agent.models.anthropic.provider import AnthropicProvider

        return AnthropicProvider(provider)
    from agent.models.openai.provider import OpenAiProvider

    return OpenAiProvider(provider)


def warm_up(settings: Settings) -> None:
    """Load what a first call needs, before a worker forks. A fallback's SDK waits until it is used."""
    trusted_roots()
    for module in ("httpcore2", "anyio._backends._asyncio"):
        import_module(module)
    models = [settings.models_for(tier)[0] for tier in ("light", "deep")]
    has_price(models[0], settings)
    for api in {model.provider.api for model in models}:
        import_module(f"agent.models.{api}.provider")
        asyncio.run(import_module(f"agent.models.{api}.warm_up").rehearse_a_call())
