"""The doctor's check of web search."""

import asyncio

from agent.admin.doctor.findings import Findings, fault, ok, warning
from agent.core.settings.sources import Search
from agent.search.client import SearchClient
from agent.search.service import SearchError


def search(settings: Search, timeout: float) -> Findings:
    """One real search. A paid service bills it, and the budget does not count it."""
    client = SearchClient(settings.model_copy(update={"timeout_seconds": timeout}))
    try:
        results = asyncio.run(client.search("weather"))
    except SearchError as error:
        yield fault(str(error), "Until it is fixed, every search_web call fails.")
        return
    if results.engines_down:
        yield warning(f"Some engines are down: {', '.join(results.engines_down)}.", "See SearXNG's /stats page.")
    elif not results.hits:
        yield warning(f"{client.name} finds nothing for a common word.", "Check which engines it has switched on.")
    else:
        yield ok(f"{client.name} answered a search.")
