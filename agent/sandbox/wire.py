"""What every service here takes and gives: requests, responses, refusals and routes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from email import message_from_bytes, policy
from typing import Any

Json = dict[str, Any]
Clock = Callable[[], datetime]


class Refusal(Exception):
    """An error answer, not yet in any one service's wording."""

    def __init__(self, status: int, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        self.status, self.message, self.reason = status, message, reason


@dataclass(slots=True)
class Request:
    method: str
    path: str
    query: dict[str, list[str]]
    headers: dict[str, str]  # names in lower case
    body: bytes
    abandoned: Callable[[], bool]

    @property
    def bearer(self) -> str:
        return self.headers.get("authorization", "").removeprefix("Bearer ")

    def param(self, name: str, default: str = "") -> str:
        return self.query.get(name, [default])[0]

    def flag(self, name: str) -> bool:
        return self.param(name) == "true"

    def page_size(self, default: int, most: int) -> int:
        text = self.param("maxResults", str(default))
        if not text.isdecimal() or len(text) > 10 or not int(text):
            raise Refusal(400, "Invalid value for maxResults")
        return min(int(text), most)

    def form(self) -> Json:
        """A multipart body's fields. A file is its name and its content."""
        header = f"Content-Type: {self.headers.get('content-type', '')}\r\n\r\n".encode()
        fields: Json = {}
        for part in message_from_bytes(header + self.body, policy=policy.HTTP).iter_parts():
            name, content = str(part.get_param("name", header="content-disposition")), part.get_payload(decode=True)
            assert isinstance(content, bytes)
            fields[name] = (part.get_filename(), content) if part.get_filename() else content.decode()
        return fields

    def json(self) -> Json:
        try:
            body = json.loads(self.body or b"{}")
            json.dumps(body, ensure_ascii=False, allow_nan=False).encode()  # Half a surrogate pair is not JSON either.
        except (ValueError, RecursionError):
            raise Refusal(400, "The request body is not valid JSON", "parseError") from None
        if not isinstance(body, dict):
            raise Refusal(400, "The request body is not a JSON object", "parseError")
        return body


@dataclass(slots=True)
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    drip_seconds: float = 0  # The pause before each byte of the body.

    @classmethod
    def json(cls, body: Mapping[str, Any] | list[Json], status: int = 200) -> "Response":
        return cls(status, json.dumps(body).encode(), {"Content-Type": "application/json; charset=UTF-8"})


@dataclass(frozen=True, slots=True)
class Route:
    """`work` gets the request and the groups of the `path` pattern. It returns JSON, a Response, or None for 204."""

    name: str
    method: str
    path: str
    work: Callable[..., Json | Response | None]
