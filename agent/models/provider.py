"""What Morrow needs from a service that runs models."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, Protocol

from agent.models.messages import ModelMessage, Request, ToolSpec

ProblemKind = Literal["key", "credit", "model", "region", "workspace", "web_tools"]


@dataclass(frozen=True)
class Usage:
    input: int = 0  # without those read from or written to the cache
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    searches: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


@dataclass(frozen=True)
class Response:
    message: ModelMessage
    usage: Usage | None  # None when the provider gave no counts
    cost: Decimal | None = None  # where the provider states it
    context_tokens: int | None = None  # where the provider states how large the model's context is


class Unavailable(Exception):
    """No usable answer came. The same request may work later. The message holds no private text."""

    def __init__(self, detail: str, *, retry_after: float = 0, maybe_billed: bool = False) -> None:
        super().__init__(detail)
        self.retry_after = retry_after
        self.maybe_billed = maybe_billed  # the request arrived and its answer was lost


class TimedOut(Unavailable):
    def __init__(self) -> None:
        super().__init__("no answer in time (model.timeout_seconds)", maybe_billed=True)


class AccountProblem(Exception):
    """Every request would be refused until the owner fixes something."""

    def __init__(self, kind: ProblemKind, detail: str) -> None:
        super().__init__(detail)
        self.kind = kind


class BadRequest(Exception):
    """This request will never be accepted."""


class ContextTooSmall(BadRequest):
    """A shorter request might be."""


class Provider(Protocol):
    def hosted_tools(self, *, fetch: bool) -> list[ToolSpec]:
        """The provider's own web search, and with `fetch` its own page reader. Most have neither."""

    def largest_input(self, model: str, request: Request) -> Usage:
        """An upper estimate of all that the request can be billed for, apart from its output."""

    async def complete(self, model: str, request: Request) -> Response:
        """At most one billed call. Raises Unavailable, AccountProblem or BadRequest. The caller limits its time."""

    async def retirement(self, model: str) -> str:
        """The date on which the model will be withdrawn, or nothing if none is known."""

    async def close(self) -> None: ...
