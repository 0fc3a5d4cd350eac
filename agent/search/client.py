"""Send one search to the service that the settings name.

That address is the owner's own choice, so it may be private. It does not become one that pages may reach.
"""

import asyncio
from dataclasses import replace

import httpx2

from agent.core.errors import InputError
from agent.core.settings.sources import Search
from agent.search.brave import Brave
from agent.search.searxng import Searxng
from agent.search.service import RESULTS, Results, SearchError, SearchService
from agent.search.tavily import Tavily
from agent.text.catalog import reason
from agent.text.strings import encodable, one_line

MAX_QUERY = 400  # characters; Tavily and Brave refuse more
MAX_WORDS = 50  # Brave refuses more
MAX_ANSWER = 5_000_000  # bytes


def checked_query(query: str) -> str:
    words = encodable(query).split()
    if not words or len(words) > MAX_WORDS or len(" ".join(words)) > MAX_QUERY:
        raise InputError(f"A query has 1 to {MAX_WORDS} words, and at most {MAX_QUERY} characters.")
    return " ".join(words)


class SearchClient:
    def __init__(self, settings: Search) -> None:
        self._service: SearchService
        if settings.provider == "searxng":
            self._service = Searxng(settings.url)
        else:
            self._service = (Tavily if settings.provider == "tavily" else Brave)(settings.url, settings.api_key)
        self._seconds = settings.timeout_seconds
        self.name = self._service.name
        self.price = self._service.price if settings.price_usd is None else settings.price_usd

    async def search(self, query: str) -> Results:
        """Raises SearchError. An empty list of hits means that the search worked and found nothing."""
        status, body = await self._send(self._service.request(query))
        if status != 200:
            if cause := self._service.refusal(status, body.decode(errors="replace")):
                raise SearchError(cause, needs_owner=True)
            wrong_address = 300 <= status < 400 or status in (404, 405)
            code = "search.wrong_address" if wrong_address else "search.busy" if status == 429 else "search.status"
            raise SearchError(reason(code, service=self.name, status=status), needs_owner=wrong_address)
        try:
            results = self._service.results(body)
        except ValueError:
            cause = reason("search.wrong_address", service=self.name, status=status)
            raise SearchError(cause, needs_owner=True, maybe_billed=True) from None
        if results.engines_down and not results.hits:
            raise SearchError(reason("search.engines_down", engines=one_line(", ".join(results.engines_down), 300)))
        return replace(results, hits=results.hits[:RESULTS])

    async def _send(self, request: httpx2.Request) -> tuple[int, bytes]:
        body = bytearray()
        try:
            # The client's own timeout starts again with every byte.
            async with asyncio.timeout(self._seconds), httpx2.AsyncClient(timeout=None) as client:
                response = await client.send(request, stream=True)
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_ANSWER:
                        cause = reason("search.too_large", service=self.name, limit=MAX_ANSWER)
                        raise SearchError(cause, maybe_billed=True)
        # Not chained: these exceptions quote the URL, and with it the query.
        except (TimeoutError, httpx2.HTTPError) as error:
            sent = not isinstance(error, httpx2.ConnectError)
            raise SearchError(reason("search.no_answer", service=self.name), maybe_billed=sent) from None
        return response.status_code, bytes(body)
