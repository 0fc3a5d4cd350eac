"""Tavily's search API."""

from decimal import Decimal

import httpx2
from pydantic import BaseModel

from agent.search.service import RESULTS, Hit, Results
from agent.text.catalog import Reason, reason


class _Result(BaseModel):
    url: str
    title: str | None = None
    content: str | None = None


class _Answer(BaseModel):
    results: list[_Result]


class Tavily:
    name = "Tavily"
    price = Decimal("0.008")  # a basic search takes one credit

    def __init__(self, url: str, api_key: str) -> None:
        self._url = (url or "https://api.tavily.com").rstrip("/")
        self._api_key = api_key

    def request(self, query: str) -> httpx2.Request:
        body = {"query": query, "search_depth": "basic", "max_results": RESULTS}
        headers = {"Authorization": f"Bearer {self._api_key}"}
        return httpx2.Request("POST", f"{self._url}/search", json=body, headers=headers)

    def refusal(self, status: int, body: str) -> Reason | None:
        if status in (432, 433):
            return reason("search.no_credit", service=self.name)
        return reason("search.bad_key", service=self.name) if status in (401, 403) else None

    def results(self, body: bytes) -> Results:
        answer = _Answer.model_validate_json(body)
        return Results([Hit(each.title or "", each.url, each.content or "") for each in answer.results])
