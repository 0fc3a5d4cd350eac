"""What the providers' SDKs have in common."""

import os
import ssl
from functools import cache

import httpx2

from agent.models.provider import Unavailable

# The whole call has its own limit. An SDK's read timeout restarts with every byte, so a slow drip would outlast it.
TIMEOUT = httpx2.Timeout(None, connect=15)
_LONGEST_WAIT = 86400


@cache
def trusted_roots() -> ssl.SSLContext:
    """Reading the certificates takes longer than all else before a run's first request, so it is done once."""
    return httpx2.create_ssl_context()


def connection_failed(error: BaseException) -> Unavailable:
    if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return Unavailable("it cannot be reached")
    return Unavailable("the connection broke before an answer", maybe_billed=True)


def seconds_to_wait(text: str) -> int:
    """From a Retry-After header, or a duration such as "37.2s"."""
    whole = text.removesuffix("s").partition(".")[0]
    return min(int(whole[:9]), _LONGEST_WAIT) if whole.isdecimal() else 0


def header_names_in(variable: str) -> list[str]:
    """The SDKs add the headers in such a variable to every request, whichever server it goes to."""
    return [line.partition(":")[0].strip() for line in os.environ.get(variable, "").split("\n") if ":" in line]
