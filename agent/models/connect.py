"""Build the provider that the settings name. Its SDK is imported only then."""

import asyncio
from importlib import import_module

from agent.core.settings import Settings
from agent.models.provider import AccountProblem, Provider, trusted_roots


def connect_provider(settings: Settings) -> Provider:
    if not settings.api_key:
        raise AccountProblem("ANTHROPIC_API_KEY is not set")
    from agent.models.anthropic.provider import AnthropicProvider

    return AnthropicProvider("anthropic", settings.api_key, settings.model.base_url, settings.model.timeout_seconds)


def warm_up(settings: Settings) -> None:
    """Load what a first call needs, before a worker forks."""
    from agent.models.anthropic.provider import AnthropicProvider  # noqa: F401
    from agent.models.anthropic.warm_up import rehearse_a_call

    trusted_roots()
    for module in ("httpcore2", "anyio._backends._asyncio"):
        import_module(module)
    asyncio.run(rehearse_a_call())
