"""Access tokens, from the sign-in that `morrow auth` saved. google-auth refreshes them; the file is only read."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from google.auth.exceptions import RefreshError
from google.oauth2.credentials import Credentials
from pydantic import BaseModel, ValidationError

from agent.core.errors import InputError
from agent.core.files import read_text
from agent.google.failures import TransientError, signed_out
from agent.google.transport import Transport

SERVICE = "Google sign-in"
LARGEST_FILE = 64 * 1024
_CLIENT_GONE = "Google no longer accepts the OAuth client. Download a Desktop client's file and run `morrow auth`."
_REVOKED = (
    "the sign-in has expired or was revoked. Run `morrow auth`. "
    "If this happens every seven days, publish the OAuth app first."
)


class SavedSignIn(BaseModel):
    """Google's authorized-user JSON. google-auth's own reader checks no types and forces Google's token URL."""

    client_id: str
    client_secret: str
    refresh_token: str
    token: str | None = None
    expiry: datetime | None = None
    scopes: list[str] | str | None = None


class TokenReply(BaseModel):
    access_token: str = ""
    refresh_token: str = ""
    expires_in: float = 3600
    scope: str = ""
    error: str = ""


class TokenRequest:
    """google-auth's transport for one exchange.

    Anything but a token or a plain refusal raises at once. Left to the library, it would sleep and retry, and then
    report an outage with the same exception as a revoked sign-in.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.reply = TokenReply()

    def __call__(self, url: str, body: bytes | dict[str, str], headers: dict[str, str], **_: Any) -> SimpleNamespace:
        answer = self._transport.send(SERVICE, "POST", url, body, headers)
        with suppress(ValidationError):
            reply = self.reply = TokenReply.model_validate_json(answer.content)
            if (answer.status == 200 and reply.access_token) or (answer.status in (400, 401, 403) and reply.error):
                return SimpleNamespace(status=answer.status, data=answer.content)
        raise TransientError(SERVICE, f"HTTP {answer.status} with no token", answer.retry_after)


class Tokens:
    """Takes no lock, which a fork could copy while held. At worst two threads both refresh, and both tokens work."""

    def __init__(self, file: Path, url: str, transport: Transport) -> None:
        self._file = file
        self._url = url
        self._transport = transport
        self._loaded: tuple[tuple[int, ...], Credentials] | None = None

    def current(self) -> str:
        if not (credentials := self._credentials()).valid:
            self.refresh()
        return str(credentials.token)

    def refresh(self) -> frozenset[str]:
        """Get a new access token, and return the scopes that it has."""
        credentials, request = self._credentials(), TokenRequest(self._transport)
        try:
            credentials.refresh(request)
        except RefreshError:
            raise signed_out(SERVICE, _CLIENT_GONE if request.reply.error.endswith("_client") else _REVOKED) from None
        return frozenset(request.reply.scope.split() or credentials.granted_scopes)

    def _credentials(self) -> Credentials:
        """Read again when the file changes, so that `morrow auth` needs no restart."""
        try:
            stat = self._file.stat()
        except OSError:
            raise signed_out(SERVICE, f"there is no {self._file}. Run `morrow auth`.") from None
        version, loaded = (stat.st_ino, stat.st_mtime_ns, stat.st_size), self._loaded
        if loaded is None or loaded[0] != version:
            loaded = self._loaded = version, self._read()
        return loaded[1]

    def _read(self) -> Credentials:
        try:
            saved = SavedSignIn.model_validate(json.loads(read_text(self._file, LARGEST_FILE)))
        except InputError as error:
            raise signed_out(SERVICE, f"{error}. Run `morrow auth`.") from None
        except (ValueError, RecursionError):
            raise signed_out(SERVICE, f"{self._file} is damaged or holds no sign-in. Run `morrow auth`.") from None
        expiry = saved.expiry.astimezone(UTC) if saved.expiry and saved.expiry.tzinfo else saved.expiry
        return Credentials(
            saved.token if expiry else None,  # with no expiry, the library would trust it for ever
            expiry=expiry and expiry.replace(tzinfo=None),
            token_uri=self._url,
            granted_scopes=saved.scopes.split() if isinstance(saved.scopes, str) else saved.scopes or [],
            **saved.model_dump(include={"client_id", "client_secret", "refresh_token"}),
        )
