"""Plain HTTP to a service that the settings name. An address may hold a token, so no error quotes one."""

import threading
from typing import Any

import requests
from urllib3.exceptions import ConnectTimeoutError, ProxyError

from agent.channels.messenger.service import LARGEST_FILE, NoAnswer
from agent.core.errors import Outage, Rejected

Json = dict[str, Any]


class Http:
    def __init__(self, service: str, timeout: float) -> None:
        self._service = service
        self._timeout = timeout
        self._local = threading.local()

    def request(self, method: str, url: str, *, wait: float = 0, **options: Any) -> requests.Response:
        """`wait` is how long the service has been asked to hold the request."""
        if not hasattr(self._local, "session"):
            self._local.session = requests.Session()
        session: requests.Session = self._local.session
        options.setdefault("allow_redirects", False)
        try:
            timeout = (self._timeout, self._timeout + wait)
            return session.request(method, url, timeout=timeout, **options)
        except requests.RequestException as error:
            # The first of these also covers a refused connection and an unknown host.
            cause = getattr(error.args[0], "reason", None) if error.args else None
            if isinstance(cause, ConnectTimeoutError | ProxyError):
                raise Outage(self._service, "cannot be reached") from None
            raise NoAnswer(self._service, f"no answer ({type(error).__name__})") from None

    def read_file(self, response: requests.Response) -> bytes:
        """The body of a streamed response."""
        content = bytearray()
        try:
            with response:
                for chunk in response.iter_content(2**16):
                    content += chunk
                    if len(content) > LARGEST_FILE:
                        raise Rejected(f"it is larger than {LARGEST_FILE // 2**20} MiB")
        except requests.RequestException:
            raise Outage(self._service, "a download broke off") from None
        return bytes(content)

    def outage(self, status: int, retry_after: object = 0) -> Outage:
        """A gateway's error, or a success that cannot be read, may come after the work was done."""
        seconds = float(retry_after) if isinstance(retry_after, int | float) else 0
        kind = Outage if status == 503 or 300 <= status < 500 else NoAnswer
        return kind(self._service, "asks Morrow to slow down" if status == 429 else f"answered {status}", seconds)


def json_of(response: requests.Response) -> Json:
    """Empty unless the body is a JSON object."""
    try:
        return as_object(response.json())
    except (ValueError, RecursionError):
        return {}


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}
