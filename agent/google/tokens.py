"""Access tokens, from the sign-in that `morrow auth` saved. They are refreshed in memory; the file is only read."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import BaseModel, ValidationError

from agent.core.clock import system_clock
from agent.core.errors import InputError
from agent.core.files import read_text
from agent.google.failures import TransientError, signed_out
from agent.google.transport import Transport

SERVICE = "Google sign-in"
LARGEST_FILE = 64 * 1024
_MARGIN = timedelta(minutes=2)
_CLIENT_GONE = "Google no longer accepts the OAuth client. Download a Desktop client's file and run `morrow auth`."
_REVOKED = (
    "the sign-in has expired or was revoked. Run `morrow auth`. "
    "If this happens every seven days, publish the OAuth app first."
)


class SavedSignIn(BaseModel):
    """Google's authorized-user JSON."""

    client_id: str
    client_secret: str
    refresh_token: str
    token: str | None = None
    expiry: datetime | None = None
    scopes: list[str] | str | None = None


class Issued(BaseModel):
    """What the token endpoint answers."""

    access_token: str = ""
    refresh_token: str = ""
    expires_in: float = 3600
    scope: str = ""
    error: str = ""


@dataclass(frozen=True)
class Access:
    token: str = field(repr=False)
    good_until: datetime
    scopes: frozenset[str]
    file_version: tuple[int, ...]


def ask_for_token(transport: Transport, url: str, form: Mapping[str, str]) -> Issued:
    """Holds a token or Google's `error`. google-auth's own exchange sleeps between retries and has no short timeout."""
    answer = transport.send(SERVICE, "POST", url, form, {})
    with suppress(ValidationError):
        issued = Issued.model_validate_json(answer.content)
        if (answer.status == 200 and issued.access_token) or (answer.status in (400, 401, 403) and issued.error):
            return issued
    raise TransientError(SERVICE, f"HTTP {answer.status} with no token", answer.retry_after)


class Tokens:
    """Takes no lock, which a fork could copy while held. At worst two threads both refresh, and both tokens work."""

    def __init__(self, file: Path, url: str, transport: Transport) -> None:
        self._file = file
        self._url = url
        self._transport = transport
        self._access: Access | None = None

    def current(self) -> Access:
        access, version = self._access, self._version()
        if access is None or access.file_version != version:
            saved = self._read()
            expiry = saved.expiry and saved.expiry.replace(tzinfo=saved.expiry.tzinfo or UTC)
            if not (saved.token and expiry):
                return self.refresh()
            access = self._access = Access(saved.token, expiry - _MARGIN, _scopes(saved.scopes), version)
        return access if system_clock() < access.good_until else self.refresh()

    def refresh(self) -> Access:
        version, saved = self._version(), self._read()
        form = saved.model_dump(include={"client_id", "client_secret", "refresh_token"})
        issued = ask_for_token(self._transport, self._url, form | {"grant_type": "refresh_token"})
        if issued.error:
            raise signed_out(SERVICE, _CLIENT_GONE if issued.error.endswith("_client") else _REVOKED)
        life = timedelta(seconds=issued.expires_in)
        good_until = system_clock() + life - min(_MARGIN, life / 2)
        access = self._access = Access(issued.access_token, good_until, _scopes(issued.scope or saved.scopes), version)
        return access

    def _version(self) -> tuple[int, ...]:
        try:
            stat = self._file.stat()
        except OSError:
            raise signed_out(SERVICE, f"there is no {self._file}. Run `morrow auth`.") from None
        return stat.st_ino, stat.st_mtime_ns, stat.st_size

    def _read(self) -> SavedSignIn:
        try:
            return SavedSignIn.model_validate(json.loads(read_text(self._file, LARGEST_FILE)))
        except InputError as error:
            raise signed_out(SERVICE, f"{error}. Run `morrow auth`.") from None
        except (ValueError, RecursionError):
            raise signed_out(SERVICE, f"{self._file} is damaged or holds no sign-in. Run `morrow auth`.") from None


def _scopes(scopes: list[str] | str | None) -> frozenset[str]:
    return frozenset(scopes.split() if isinstance(scopes, str) else scopes or ())
