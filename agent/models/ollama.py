"""Ollama cuts a long prompt in silence, in both wire formats. Only a route of its own tells the context's size."""

from contextlib import suppress

import httpx2

from agent.core.settings.providers import ModelChoice
from agent.models.http import trusted_roots


async def context_tokens(model: ModelChoice) -> int | None:
    """Known only while the model is loaded, so ask just after a call."""
    url = f"{model.provider.base_url.rstrip('/').removesuffix('/v1')}/api/ps"
    with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):  # the count of tokens is still checked
        async with httpx2.AsyncClient(verify=trusted_roots(), timeout=5) as client:
            loaded = {each["name"]: each["context_length"] for each in (await client.get(url)).json()["models"]}
        return int(loaded.get(model.id) or loaded[f"{model.id}:latest"])
    return None
