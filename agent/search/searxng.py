"""SearXNG, on a server of the owner's."""

from decimal import Decimal

import httpx2
from pydantic import BaseModel

from agent.search.service import Hit, Results
from agent.text.catalog import Reason, reason


class _Result(BaseModel):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _Answer(BaseModel):
    results: list[_Result]
    unresponsive_engines: list[list[object]] = []  # each a name and a cause


class Searxng:
    name = "SearXNG"
    price = Decimal(0)

    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/").removesuffix("/search") + "/search"

    def request(self, query: str) -> httpx2.Request:
        return httpx2.Request("GET", self._url, params={"q": query, "format": "json"})

    def refusal(self, status: int, body: str) -> Reason | None:
        codes = {401: "search.searxng_login", 403: "search.searxng_no_json", 429: "search.searxng_limiter"}
        return reason(codes[status]) if status in codes else None

    def results(self, body: bytes) -> Results:
        answer = _Answer.model_validate_json(body)
        hits = [Hit(each.title or "", each.url, each.content or "") for each in answer.results if each.url]
        return Results(hits, [": ".join(map(str, engine[:2])) for engine in answer.unresponsive_engines])
