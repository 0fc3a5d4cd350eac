"""Brave's search API."""

from decimal import Decimal
from typing import Literal

import httpx2
from pydantic import BaseModel

from agent.search.service import RESULTS, Hit, Results
from agent.text.catalog import Reason, reason
from agent.text.html import read_html


class _Result(BaseModel):
    url: str
    title: str = ""
    description: str = ""  # HTML


class _Web(BaseModel):
    results: list[_Result]


class _Answer(BaseModel):
    type: Literal["search"]
    web: _Web | None = None  # left out when nothing is found


class Brave:
    name = "Brave"
    price = Decimal("0.005")

    def __init__(self, url: str, api_key: str) -> None:
        self._url = (url or "https://api.search.brave.com").rstrip("/")
        self._api_key = api_key

    def request(self, query: str) -> httpx2.Request:
        headers = {"X-Subscription-Token": self._api_key, "Accept": "application/json"}
        params = {"q": query, "count": str(RESULTS)}
        return httpx2.Request("GET", f"{self._url}/res/v1/web/search", params=params, headers=headers)

    def refusal(self, status: int, body: str) -> Reason | None:
        if status == 402 or (status == 429 and "QUOTA_LIMITED" in body):
            return reason("search.no_credit", service=self.name)
        # A wrong key gets 422, as does a wrong parameter.
        if status in (401, 403) or "SUBSCRIPTION_TOKEN_INVALID" in body or "OPTION_NOT_IN_PLAN" in body:
            return reason("search.bad_key", service=self.name)
        return None

    def results(self, body: bytes) -> Results:
        web = _Answer.model_validate_json(body).web
        found = web.results if web else []
        return Results([Hit(each.title, each.url, read_html(each.description).words) for each in found])
