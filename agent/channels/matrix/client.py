"""Calls to a homeserver. All of Morrow's processes share one sign-in, since a server limits how often it allows one."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from agent.channels.messenger.http import Http, Json, json_of
from agent.core.errors import Outage, Rejected, SignedOut
from agent.core.files import write_text
from agent.core.run import stable_key
from agent.core.settings.messengers import Matrix
from agent.text.catalog import reason
from agent.text.strings import one_line

SESSION_FILE = "matrix-session.json"
DEVICE = "MORROW"  # always the same, because a server knows a repeated send only from the same device
_SERVICE = "Matrix"
_V3 = "client/v3"


class Session(BaseModel, frozen=True):
    """Losing the file costs one sign-in."""

    account: str  # a hash of the settings that it was made with
    user_id: str
    token: str = Field(repr=False)


def segment(text: str) -> str:
    return quote(text, safe="")


class MatrixClient:
    def __init__(self, settings: Matrix, home: Path) -> None:
        self._settings = settings
        self._url = settings.homeserver.rstrip("/")
        self._account = stable_key(self._url, settings.user, settings.password)
        self._file = home / SESSION_FILE
        self._session: Session | None = None
        self.http = Http(_SERVICE, settings.timeout_seconds)

    @property
    def user_id(self) -> str:
        return (self._session or self._sign_in()).user_id

    def call(self, method: str, path: str, body: Json | None = None, *, wait: int = 0, **query: str | int) -> Json:
        return self.json(self.request(method, f"{_V3}/{path}", json=body, params=query, wait=wait))

    def json(self, response: requests.Response) -> Json:
        answer = json_of(response)
        if response.status_code == 200 and (answer or response.content.strip() == b"{}"):
            return answer
        raise self.error(response)

    def request(self, method: str, path: str, *, content_type: str = "", **options: Any) -> requests.Response:
        session = self._session or self._sign_in()

        def send(token: str) -> requests.Response:
            headers = {"Authorization": f"Bearer {token}"} | ({"Content-Type": content_type} if content_type else {})
            return self.http.request(method, f"{self._url}/_matrix/{path}", headers=headers, **options)

        response = send(session.token)
        if response.status_code == 401:  # the token has expired, or the owner has signed the device out
            response.close()
            response = send(self._sign_in(refused=session).token)
        return response

    def error(self, response: requests.Response) -> Exception:
        status, answer = response.status_code, json_of(response)
        if status == 401:
            return SignedOut(_SERVICE, "the sign-in is refused", fix=reason("messengers.fix_matrix_password"))
        if status == 413 or (status in (400, 403, 404) and "errcode" in answer):
            return Rejected(one_line(f"{answer.get('errcode', status)} {answer.get('error', '')}"))
        milliseconds, seconds = answer.get("retry_after_ms"), response.headers.get("Retry-After", "")
        if isinstance(milliseconds, int):
            return self.http.outage(status, milliseconds / 1000)
        return self.http.outage(status, int(seconds[:9]) if seconds.isdecimal() else 0)

    def _sign_in(self, refused: Session | None = None) -> Session:
        try:
            with FileLock(self._file.with_suffix(".lock"), timeout=2 * self._settings.timeout_seconds):
                session = self._saved()
                if session is None or session == refused:
                    session = self._log_in()
                    write_text(self._file, session.model_dump_json())
        except Timeout:
            raise Outage(_SERVICE, "another process is still signing in") from None
        except OSError as error:
            raise Outage(_SERVICE, f"{self._file} cannot be written: {error.strerror}") from None
        self._session = session
        return session

    def _saved(self) -> Session | None:
        with suppress(OSError, ValueError):
            session = Session.model_validate_json(self._file.read_bytes())
            return session if session.account == self._account else None
        return None

    def _log_in(self) -> Session:
        login = {
            "type": "m.login.password",
            "identifier": {"type": "m.id.user", "user": self._settings.user},
            "password": self._settings.password,
            "device_id": DEVICE,
            "initial_device_display_name": "Morrow",
        }
        response = self.http.request("POST", f"{self._url}/_matrix/{_V3}/login", json=login)
        answer, status = json_of(response), response.status_code
        if status == 200 and {"access_token", "user_id"} <= answer.keys():
            return Session(account=self._account, user_id=answer["user_id"], token=answer["access_token"])
        if status in (400, 401, 403) and "errcode" in answer:
            fix = reason("messengers.fix_matrix_password")
            raise SignedOut(_SERVICE, f"the sign-in is refused ({one_line(str(answer['errcode']), 40)})", fix=fix)
        if status < 500 and status != 429:
            raise Outage(_SERVICE, f"no homeserver answers there ({status})", fix=reason("messengers.fix_homeserver"))
        raise self.error(response)
