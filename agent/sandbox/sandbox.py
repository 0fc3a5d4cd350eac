"""Every service behind one loopback address, with a record of calls and faults on demand."""

import json
import re
import threading
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.client import responses
from pathlib import Path
from typing import Self
from urllib.parse import unquote

import tomlkit

from agent.sandbox import oauth
from agent.sandbox.calendar_api import CalendarApi
from agent.sandbox.calendars import Calendars
from agent.sandbox.claude import Claude
from agent.sandbox.errors import worded
from agent.sandbox.event import merged
from agent.sandbox.faults import Fault, Faults
from agent.sandbox.fields import select
from agent.sandbox.gmail import Gmail
from agent.sandbox.gmail_api import GmailApi
from agent.sandbox.openai import OpenAi
from agent.sandbox.server import Server
from agent.sandbox.telegram import Telegram
from agent.sandbox.web import Web
from agent.sandbox.wire import Clock, Json, Refusal, Request, Response, Route


@dataclass(slots=True)
class Call:
    name: str
    at: datetime
    status: int | None = None  # None while it has no answer, and for good if it gets none.


class Sandbox(Web):
    account = "morrow@example.com"
    calendar_id = "morrow@group.calendar.google.com"
    api_key = "sk-ant-sandbox-dummy"

    def __init__(self, clock: Clock | None = None, owner: str = "owner@example.com", port: int = 0) -> None:
        self.clock, self.owner, self.port = clock or (lambda: datetime.now(UTC)), owner, port
        super().__init__(self._now)
        self.oauth = oauth.OAuth()
        self.calendar = Calendars(self._now, owner, self.account, self.calendar_id)
        self.gmail = Gmail(self._now, owner, self.account)
        self.claude = Claude(self._now, self.api_key)
        self.openai = OpenAi(self._now, self.claude, lambda: self.url)
        self.telegram = Telegram(self._now, lambda: self.url)
        self.calls: list[Call] = []
        self._counts: Counter[str] = Counter()
        self._counting = threading.Lock()
        self._faults = Faults()
        self._server: Server | None = None
        routes = CalendarApi(self.calendar).routes() + GmailApi(self.gmail).routes() + self.claude.routes()
        routes += self.openai.routes() + self.telegram.routes()
        self._routes = [(re.compile(route.path), route) for route in routes + self.oauth.routes() + self.web_routes()]

    def start(self) -> Self:
        """After a stop, it comes back at the same address with everything it held."""
        if self._server is None:
            self._server = Server(self.port, self._answer)
            self.port = self._server.port
        return self

    def stop(self) -> None:
        if self._server:
            self._server.stop()
            self._server = None
        self.clear_faults()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        if not self.port:
            raise RuntimeError("the sandbox has no address until it is started")
        return f"http://127.0.0.1:{self.port}"

    def token(self) -> Json:
        return {
            "type": "authorized_user",
            "token": oauth.ACCESS_TOKEN,
            "refresh_token": oauth.REFRESH_TOKEN,
            "token_uri": f"{self.url}/token",
            "client_id": oauth.CLIENT_ID,
            "client_secret": oauth.CLIENT_SECRET,
            "scopes": list(oauth.ALL_SCOPES),
            "expiry": f"{datetime.now(UTC) + timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}",  # Clients go by the real clock.
        }

    def client_secrets(self) -> Json:
        client = {"client_id": oauth.CLIENT_ID, "client_secret": oauth.CLIENT_SECRET}
        urls = {"auth_uri": f"{self.url}/auth", "token_uri": f"{self.url}/token", "redirect_uris": ["http://localhost"]}
        return {"installed": client | urls}

    def revoke(self) -> None:
        self.oauth.set_revoked(True)

    def renew(self) -> None:
        self.oauth.set_revoked(False)

    def write_home(self, path: Path | str, /, **sections: Json) -> Path:
        """Write a home that points here. Each keyword is merged over its section, and None removes a key."""
        google = {"calendar_id": self.calendar_id, "root_url": f"{self.url}/", "token_url": f"{self.url}/token"}
        settings = {
            "owner": {"emails": [self.owner]},
            "google": google | {"write_gap_seconds": 0},
            "model": {"base_url": self.url},
            "weather": {"url": f"{self.url}/v1/forecast"},
        }
        home = Path(path)
        home.mkdir(parents=True, exist_ok=True)
        for name, text in {
            "morrow.toml": tomlkit.dumps(merged(settings, sections)),
            "google-token.json": json.dumps(self.token()),
            ".env": f"ANTHROPIC_API_KEY={self.api_key}\n",
        }.items():
            (home / name).touch(0o600)
            (home / name).write_text(text, encoding="utf-8")
        return home

    def count(self, prefix: str = "") -> int:
        with self._counting:
            if self._counts.total() != len(self.calls):  # The caller has cleared `calls`.
                self._counts = Counter(call.name for call in self.calls)
            return sum(number for name, number in self._counts.items() if name.startswith(prefix))

    def fail(
        self,
        prefix: str,
        status: int = 503,
        reason: str | None = None,
        times: int | None = None,
        retry_after: float | str | None = None,
        message: str | None = None,
        skip: int = 0,
    ) -> Fault:
        """Refuse in the service's own words, without doing the work."""
        refusal = Refusal(status, message or responses.get(status, "Overloaded"), reason)
        return self._faults.add(Fault("fail", prefix, times, skip, refusal, retry_after))

    def drop(self, prefix: str, after: bool = True, times: int | None = 1, skip: int = 0) -> Fault:
        """Close the connection with no answer, after doing the work or in its place."""
        return self._faults.add(Fault("drop after" if after else "drop before", prefix, times, skip))

    def hang(self, prefix: str, times: int | None = None, skip: int = 0) -> Fault:
        """Hold calls until the fault is cleared. Those whose callers still wait then go on."""
        return self._faults.add(Fault("hang", prefix, times, skip))

    def before(self, prefix: str, fn: Callable[[], object], times: int | None = 1, skip: int = 0) -> Fault:
        """Run `fn`, then do the work, even if `fn` killed the caller. Add a `drop` to leave it undone."""
        return self._faults.add(Fault("before", prefix, times, skip, action=fn))

    def after(self, prefix: str, fn: Callable[[], object], times: int | None = 1, skip: int = 0) -> Fault:
        """Do the work, run `fn`, then answer."""
        return self._faults.add(Fault("after", prefix, times, skip, action=fn))

    def clear_faults(self) -> None:
        self._faults.clear()

    def _now(self) -> datetime:
        return self.clock()

    def _answer(self, request: Request) -> Response | None:
        for pattern, route in self._routes:
            if route.method == request.method and (match := pattern.fullmatch(request.path)):
                break
        else:
            return worded("", Refusal(404, f"The sandbox does not serve {request.method} {request.path}"))
        call = Call(route.name, self.clock())
        with self._counting:
            self.calls.append(call)
            self._counts[route.name] += 1
        try:
            response = self._troubled(route, request, [unquote(group) for group in match.groups()])
        except Exception as error:
            traceback.print_exc()  # Most often a mistake in a script, which its author needs to see.
            response = worded(route.name, Refusal(500, f"The sandbox raised {type(error).__name__}"))
        if response:
            call.status = response.status
            response.headers.setdefault("Date", format_datetime(self.clock().astimezone(UTC), usegmt=True))
        return response

    def _troubled(self, route: Route, request: Request, groups: list[str]) -> Response | None:
        self._faults.act(route.name, "before")
        fault = self._faults.take(route.name, "fail", "drop before", "drop after", "hang")
        if fault and fault.refusal:
            response = worded(route.name, fault.refusal, fault.retry_after)
            if fault.retry_after is not None:
                response.headers["Retry-After"] = str(fault.retry_after)
            return response
        kind = fault.kind if fault else None
        if fault and kind == "hang":
            fault.cleared.wait()
        if kind == "drop before" or (kind == "hang" and (self._server is None or request.abandoned())):
            return None
        try:
            answer = self._work(route, request, groups)
        except Refusal as refusal:
            answer = worded(route.name, refusal)
        self._faults.act(route.name, "after")
        if kind == "drop after":
            return None
        return Response.json(answer) if isinstance(answer, dict) else answer or Response(204)

    def _work(self, route: Route, request: Request, groups: list[str]) -> Json | Response | None:
        service = route.name.partition(".")[0]
        if service == "claude":
            self.claude.authorize(request)
        if service not in ("calendar", "gmail"):
            return route.work(request, *groups)
        self.oauth.authorize(request, route.name)
        with self.calendar.lock if service == "calendar" else self.gmail.lock:
            answer = route.work(request, *groups)
        return select(answer, request.param("fields")) if isinstance(answer, dict) else answer
