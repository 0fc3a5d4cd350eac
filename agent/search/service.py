"""What every search service takes and gives."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Protocol

import httpx2

from agent.text.catalog import Reason

RESULTS = 8


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    engines_down: list[str] = field(default_factory=list)


class SearchError(Exception):
    def __init__(self, cause: Reason, *, needs_owner: bool = False, maybe_billed: bool = False) -> None:
        super().__init__(cause.words("en"))
        self.reason = cause
        self.needs_owner = needs_owner  # it will not pass by itself
        self.maybe_billed = maybe_billed


class SearchService(Protocol):
    name: str
    price: Decimal  # dollars a search, at list price

    def request(self, query: str) -> httpx2.Request: ...

    def refusal(self, status: int, body: str) -> Reason | None:
        """What the owner has to fix, if the answer says that."""

    def results(self, body: bytes) -> Results:
        """Raises ValueError if the body is not this service's."""
