"""Sign in to Google from a machine with no browser.

The owner opens the consent address anywhere. Google then sends their browser to a loopback address where nothing
listens, and they paste that address back: it holds the code.

google-auth-oauthlib would save some fifteen lines of this, and is not used. It throws the token away when the owner
unticks a box, and refuses a token URL on loopback; only process-wide environment variables turn those checks off.
"""

import base64
import hashlib
import json
import secrets
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

from agent.core.clock import system_clock
from agent.core.disk_errors import fix_for
from agent.core.errors import InputError
from agent.core.files import read_text, write_text
from agent.google.session import GoogleSession
from agent.google.tokens import LARGEST_FILE, TokenReply, TokenRequest
from agent.google.transport import Transport

_PERMISSIONS = {
    "https://www.googleapis.com/auth/calendar": "Google Calendar",
    "https://www.googleapis.com/auth/gmail.modify": "Gmail",
}
SCOPES = tuple(_PERMISSIONS)
REDIRECT = "http://127.0.0.1:8766/"
LONGEST_PASTE = 8192

_CONSENT_URL = "https://accounts.google.com/o/oauth2/auth"
_TOKEN_URL = "https://oauth2.googleapis.com/token"
_TIMEOUT_SECONDS = 30
_QUOTES = "\"'`<>“”‘’「」"
_GET_A_CLIENT = (
    "In the Google Cloud console, open Google Auth Platform > Clients, "
    "create a client of the type Desktop app, and download its JSON."
)
_WHAT_TO_PASTE = (
    "Allow access in the browser. It ends on a page that cannot be reached: "
    f"paste that page's whole address, which starts with {REDIRECT}"
)


class SignIn:
    """After an InputError, `url` still works and `finish` can be called again."""

    def __init__(self, client_secrets: Path, token_url: str | None = None) -> None:
        self._client, consent_url = _read_client(client_secrets)
        self._token_url = token_url or _TOKEN_URL
        self._verifier = secrets.token_urlsafe(64)
        self._state = secrets.token_urlsafe(16)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self._verifier.encode()).digest()).rstrip(b"=")
        query = {
            "response_type": "code",
            "client_id": self._client["client_id"],
            "redirect_uri": REDIRECT,
            "scope": " ".join(SCOPES),
            "state": self._state,
            "code_challenge": challenge,
            "code_challenge_method": "S256",
            "access_type": "offline",
            "prompt": "consent",  # without it, a second sign-in gets no refresh token
        }
        self.url = f"{consent_url}?{urlencode(query)}"

    def finish(self, pasted_redirect_url: str, token_file: Path) -> None:
        """Raises InputError, or Outage when Google cannot be reached. Either leaves an earlier sign-in as it was."""
        reply = self._exchange(self._code(pasted_redirect_url))
        granted = reply.scope.split() or list(SCOPES)  # OAuth leaves it out when all were granted
        if missing := [name for scope, name in _PERMISSIONS.items() if scope not in granted]:
            raise InputError(f"Morrow was not allowed to use {' or '.join(missing)}. Sign in again and tick every box.")
        if not reply.refresh_token:
            raise InputError(
                "Google gave no lasting sign-in. Remove the app at https://myaccount.google.com/connections "
                "and sign in again."
            )
        expiry = system_clock() + timedelta(seconds=reply.expires_in)
        saved = self._client | {
            "type": "authorized_user",
            "refresh_token": reply.refresh_token,
            "token": reply.access_token,
            "expiry": f"{expiry:%Y-%m-%dT%H:%M:%SZ}",
            "token_uri": self._token_url,
            "scopes": granted,
        }
        try:
            write_text(token_file, json.dumps(saved, indent=2) + "\n", mode=0o600)
        except OSError as error:
            raise InputError(
                f"{token_file} cannot be written: {error.strerror}. {fix_for(error).words('en')}"
            ) from None

    def _code(self, pasted: str) -> str:
        if len(pasted) > LONGEST_PASTE:
            raise InputError(f"That is longer than {LONGEST_PASTE:,} characters. {_WHAT_TO_PASTE}")
        # A terminal wraps a long address, and some put a backslash before each ? & and =.
        address = "".join(pasted.split()).replace("\\", "").strip(_QUOTES)
        query = dict(parse_qsl(address.partition("#")[0].split("?", 1)[-1]))
        if "client_id" in query or address.startswith("https://accounts.google."):
            raise InputError(f"That is the address of Google's consent page. {_WHAT_TO_PASTE}")
        if "error" in query:
            raise InputError(
                "Access was denied. Sign in again and choose Continue. If Google blocks the app, publish it "
                "under Google Auth Platform > Audience in the Google Cloud console."
            )
        if "code" not in query or "state" not in query:
            raise InputError(f"That is not the whole address. {_WHAT_TO_PASTE}")
        if query["state"] != self._state:
            raise InputError("That address belongs to another sign-in. Open the newest link and paste where it leads.")
        return query["code"]

    def _exchange(self, code: str) -> TokenReply:
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "code_verifier": self._verifier,
            "redirect_uri": REDIRECT,
        }
        request = TokenRequest(Transport(_TIMEOUT_SECONDS))
        request(self._token_url, self._client | form, {})
        if request.reply.error.endswith("_client"):
            raise InputError(f"Google does not accept this OAuth client; it may have been deleted. {_GET_A_CLIENT}")
        if request.reply.error:
            raise InputError(
                "Google refused the code: it works once, for a few minutes. Open the link and sign in again."
            )
        return request.reply


def granted_scopes(session: GoogleSession) -> frozenset[str]:
    """Asks Google, so it also proves that the sign-in still works. Raises SignedOut or Outage."""
    return session.tokens.refresh()


def _read_client(file: Path) -> tuple[dict[str, Any], str]:
    """The client's id and secret, and the address of its consent page."""
    try:
        content = json.loads(read_text(file, LARGEST_FILE))
        if "web" in content:
            raise InputError(f"{file} is for a Web application client, and Morrow needs a Desktop one. {_GET_A_CLIENT}")
        if content.get("type") == "service_account":
            raise InputError(f"{file} is a service account's key, not an OAuth client. {_GET_A_CLIENT}")
        client = content.get("installed", content)  # an earlier google-token.json names its client too
        identity = {key: client[key].strip() for key in ("client_id", "client_secret")}
        consent_url = client.get("auth_uri", _CONSENT_URL)
        if not consent_url.startswith(("https://", "http://127.0.0.1:")):
            raise ValueError("the consent page must be on HTTPS or loopback")
        return identity, consent_url
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{file} is not an OAuth client's file with its secret. {_GET_A_CLIENT}") from None
