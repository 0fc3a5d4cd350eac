"""Send one HTTP request, once. httplib2, the client library's own transport, silently repeats an unanswered POST."""

import os
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass

import requests
import urllib3

from agent.core.clock import system_clock
from agent.core.errors import Outage
from agent.google.failures import TransientError, seconds_to_wait

LARGEST_ANSWER = 96 * 1024 * 1024  # the largest mail that Gmail receives, in base64
SLOWEST_BYTES_A_SECOND = 100_000  # a large answer may outlast the timeout if it is this fast


@dataclass(frozen=True)
class Answer:
    status: int
    content: bytes
    retry_after: float
    date: str  # the server's time, as its header gives it


class Transport:
    """Keeps connections open. Each thread and process has its own."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._local = threading.local()

    def send(
        self,
        service: str,
        method: str,
        url: str,
        body: str | bytes | Mapping[str, str] | None,
        headers: Mapping[str, str],
    ) -> Answer:
        deadline = time.monotonic() + self._timeout
        try:
            with self._client().request(
                method, url, data=body, headers=headers, timeout=self._timeout, allow_redirects=False, stream=True
            ) as response:
                content = bytearray()
                while piece := response.raw.read1(1 << 16, decode_content=True):
                    content += piece
                    if len(content) > LARGEST_ANSWER:
                        raise Outage(service, f"the answer is larger than the limit of {LARGEST_ANSWER:,} bytes")
                    if time.monotonic() > deadline + len(content) / SLOWEST_BYTES_A_SECOND:
                        raise requests.Timeout
        # Neither is chained: these exceptions quote the URL, and with it the query.
        except (requests.Timeout, urllib3.exceptions.ReadTimeoutError):
            raise Outage(service, f"no answer within {self._timeout:g} seconds") from None
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise TransientError(service, f"the connection failed ({type(error).__name__})") from None
        wait = seconds_to_wait(response.headers.get("Retry-After", ""), system_clock())
        return Answer(response.status_code, bytes(content), wait, response.headers.get("Date", ""))

    def _client(self) -> requests.Session:
        if getattr(self._local, "pid", None) != os.getpid():
            self._local.pid, self._local.client = os.getpid(), requests.Session()
            self._local.client.auth = lambda request: request  # or ~/.netrc would replace the bearer token
        client: requests.Session = self._local.client
        return client
