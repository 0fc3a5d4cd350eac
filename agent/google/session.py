"""Calls to Google. The client library builds each request; this signs it, sends it and checks the answer."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from io import BytesIO
from typing import Any, TypeVar

from googleapiclient.discovery import build_from_document
from googleapiclient.discovery_cache import get_static_doc
from googleapiclient.http import HttpRequest, MediaIoBaseUpload
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from agent.core.errors import Outage
from agent.core.settings import Settings
from agent.google.failures import TransientError, failure
from agent.google.tokens import Tokens
from agent.google.transport import Answer, Transport

TRIES = 3
RETRY_WAIT_SECONDS = 0.15  # then twice that; a longer outage waits for the next tick
MOST_PAGES = 1000

_APIS = {"calendar": ("v3", "Google Calendar"), "gmail": ("v1", "Gmail")}


class Shape(BaseModel):
    """The fields of an answer that Morrow relies on."""

    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class Nothing(Shape):
    """An answer that may be empty."""


class Identified(Shape):
    id: str


class Page(Shape):
    next_page_token: str | None = None


S = TypeVar("S", bound=Shape)
P = TypeVar("P", bound=Page)


class GoogleSession:
    """Touches neither disk nor network until the first call. Threads and forked children may share it."""

    def __init__(self, settings: Settings) -> None:
        self._root_url = settings.google.root_url
        self._transport = Transport(settings.google.timeout_seconds)
        self.last_date = ""  # the Date header of the latest good answer
        self.tokens = Tokens(settings.token_file, settings.google.token_url, self._transport)

    def resource(self, path: str) -> Any:
        """The client library's request builder for, say, "gmail.users.drafts"."""
        return _resource(self._root_url, path)

    def call(self, request: HttpRequest, shape: type[S], *, repeatable: bool) -> S:
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, TransientError) and not error.retry_after),
            stop=stop_after_attempt(TRIES if repeatable else 1),
            wait=wait_exponential(RETRY_WAIT_SECONDS),
            reraise=True,
        )
        answer: S = retrying(self._call_once, request, shape)
        return answer

    def pages(self, method: Callable[..., HttpRequest], shape: type[P], **parameters: object) -> Iterator[P]:
        """A page may be short or empty and still not be the last."""
        token = None
        for _ in range(MOST_PAGES):
            request = method(pageToken=token, **parameters)
            page = self.call(request, shape, repeatable=True)
            yield page
            if not (token := page.next_page_token):
                return
        raise Outage(_service(request), f"a list runs past the limit of {MOST_PAGES:,} pages")

    def _call_once(self, request: HttpRequest, shape: type[S]) -> S:
        answer = self._send(request)
        if answer.status == 401:  # Google did nothing, so even a send is safe to repeat
            self.tokens.refresh()
            answer = self._send(request)
        if not 200 <= answer.status < 300:
            raise failure(_service(request), answer.status, answer.content, answer.retry_after, answer.date)
        self.last_date = answer.date
        may_be_empty = shape is Nothing or answer.status == 204
        try:
            return shape.model_validate({} if may_be_empty and not answer.content else json.loads(answer.content))
        except (ValueError, RecursionError):
            raise TransientError(_service(request), "the answer is cut short or is not Google's") from None

    def _send(self, request: HttpRequest) -> Answer:
        headers = {**request.headers, "authorization": f"Bearer {self.tokens.current()}"}
        return self._transport.send(_service(request), request.method, request.uri, request.body, headers)


def mail_upload(content: bytes) -> object:
    """For a request's `media_body`. It goes in one request, together with the JSON."""
    return MediaIoBaseUpload(BytesIO(content), "message/rfc822", resumable=False)


def _service(request: HttpRequest) -> str:
    return _APIS[request.methodId.partition(".")[0]][1]


@cache  # the library builds every method anew each time it is asked for a resource
def _resource(root_url: str, path: str) -> Any:
    parent, _, name = path.rpartition(".")
    if parent:
        return getattr(_resource(root_url, parent), name)()
    document = json.loads(get_static_doc(name, _APIS[name][0]))
    if root_url:
        document["rootUrl"] = root_url.rstrip("/") + "/"
    # Given no transport, the library would go looking for default credentials.
    return build_from_document(document, http=object())
