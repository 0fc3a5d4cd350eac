"""What Morrow needs from a service that runs models."""

import ssl
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import httpx2

from agent.models.messages import ModelMessage, Request, ToolSpec

_BYTES_A_TOKEN = 2  # prose has about four, Chinese about three
_TOKENS_AN_IMAGE = 5000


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
    usage: Usage


class Unavailable(Exception):
    """No usable answer came. The same request may work later."""

    def __init__(self, detail: str, *, retry_after: float = 0, maybe_billed: bool = False) -> None:
        super().__init__(detail)
        self.retry_after = retry_after
        self.maybe_billed = maybe_billed  # the request arrived and its answer was lost


class AccountProblem(Exception):
    """Every request would be refused until the owner fixes the key, the credit or the model's name."""


class BadRequest(Exception):
    """This request will never be accepted."""


class Provider(Protocol):
    def hosted_tools(self, *, fetch: bool) -> list[ToolSpec]:
        """The provider's own web search, and with `fetch` its own page reader. Most have neither."""

    def largest_input(self, model: str, request: Request) -> Usage:
        """An upper estimate of all that the request can be billed for, apart from its output."""

    async def complete(self, model: str, request: Request) -> Response:
        """One call, never retried. Raises Unavailable, AccountProblem or BadRequest."""

    async def close(self) -> None: ...


def most_tokens(text_bytes: int, images: int) -> int:
    return text_bytes // _BYTES_A_TOKEN + images * _TOKENS_AN_IMAGE


def was_delivered(error: BaseException) -> bool:
    """Whether a request that ended in this connection error can have reached the provider."""
    return not isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)


@cache
def trusted_roots() -> ssl.SSLContext:
    """Reading the certificates takes longer than all else before a run's first request, so it is done once."""
    return httpx2.create_ssl_context()
