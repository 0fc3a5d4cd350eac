"""Google's sign-in: consent, tokens and scopes."""

import base64
import hashlib
import secrets
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

from agent.sandbox.wire import Json, Refusal, Request, Response, Route

CLIENT_ID = "sandbox.apps.googleusercontent.com"
CLIENT_SECRET = "sandbox-client-secret"
ACCESS_TOKEN = "sandbox-access-token"
REFRESH_TOKEN = "sandbox-refresh-token"
SCOPE = "https://www.googleapis.com/auth/"
ALL_SCOPES = tuple(SCOPE + name for name in ("calendar", "calendar.events", "gmail.modify"))

# The calls that each scope covers, by the start of their names.
COVERS = {
    "calendar": ("calendar.",),
    "calendar.events": ("calendar.events.",),
    "calendar.events.readonly": ("calendar.events.list", "calendar.events.get"),
    "calendar.readonly": (
        "calendar.events.list",
        "calendar.events.get",
        "calendar.calendars.get",
        "calendar.calendarL",
    ),
    "calendar.calendars": ("calendar.calendars.",),
    "calendar.acls": ("calendar.acl.",),
    "calendar.calendarlist": ("calendar.calendarList.",),
    "calendar.calendarlist.readonly": ("calendar.calendarList.list", "calendar.calendarList.get"),
    "gmail.modify": ("gmail.",),
    "gmail.send": ("gmail.messages.send",),
}


@dataclass
class SignIn:
    scopes: list[str]
    revoked: bool = False


class OAuth:
    def __init__(self) -> None:
        self.withheld: set[str] = set()  # Scopes that the person unticks on the consent page.
        self.denied = False  # The person presses Cancel there.
        self._by_refresh = {REFRESH_TOKEN: SignIn(list(ALL_SCOPES))}
        self._by_access = {ACCESS_TOKEN: self._by_refresh[REFRESH_TOKEN]}
        self._codes: dict[str, Request] = {}

    def routes(self) -> list[Route]:
        return [
            Route("oauth.consent", "GET", "/auth", self._consent),
            Route("oauth.token", "POST", "/token", self._token),
        ]

    def set_revoked(self, revoked: bool) -> None:
        for sign_in in list(self._by_access.values()) + list(self._by_refresh.values()):
            sign_in.revoked = revoked

    def expire(self) -> None:
        """End every access token, as an hour does. Refreshing still works."""
        self._by_access.clear()

    def authorize(self, request: Request, name: str) -> None:
        sign_in = self._by_access.get(request.bearer)
        if sign_in is None or sign_in.revoked:
            raise Refusal(401, "Invalid Credentials")
        if not any(name.startswith(COVERS.get(scope.removeprefix(SCOPE), ())) for scope in sign_in.scopes):
            raise Refusal(403, "Request had insufficient authentication scopes.", "insufficientPermissions")

    def _granted(self, consent: Request) -> list[str]:
        return [
            scope for scope in consent.param("scope").split() if not {scope, scope.removeprefix(SCOPE)} & self.withheld
        ]

    def _consent(self, request: Request) -> Response:
        redirect = request.param("redirect_uri")
        if request.param("client_id") != CLIENT_ID:
            raise Refusal(401, "The OAuth client was not found.", "invalid_client")
        if not redirect.isprintable() or urlsplit(redirect).hostname not in ("localhost", "127.0.0.1", "::1"):
            raise Refusal(400, "A Desktop client redirects only to loopback.", "redirect_uri_mismatch")
        if request.param("response_type") != "code" or not request.param("scope"):
            raise Refusal(400, "Required parameter is missing: response_type or scope", "invalid_request")
        answer = {"state": request.param("state")}
        if self.denied:
            answer["error"] = "access_denied"
        else:
            answer |= {"code": f"4/{secrets.token_urlsafe()}", "scope": " ".join(self._granted(request))}
            self._codes[answer["code"]] = request
        return Response(302, headers={"Location": f"{redirect}?{urlencode(answer)}"})

    def _token(self, request: Request) -> Json:
        form = dict(parse_qsl(request.body.decode("latin-1")))
        basic = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        client = form.get("client_id"), form.get("client_secret")
        if client != (CLIENT_ID, CLIENT_SECRET) and request.headers.get("authorization") != basic:
            raise Refusal(401, "Unauthorized", "invalid_client")
        if form.get("grant_type") == "authorization_code":
            return self._redeem(form)
        if form.get("grant_type") != "refresh_token":
            raise Refusal(400, "Invalid grant_type", "unsupported_grant_type")
        sign_in = self._by_refresh.get(form.get("refresh_token", ""))
        if sign_in is None or sign_in.revoked:
            raise Refusal(400, "Token has been expired or revoked.", "invalid_grant")
        return self._access(sign_in)

    def _redeem(self, form: dict[str, str]) -> Json:
        consent = self._codes.pop(form.get("code", ""), None)
        if consent is None:
            raise Refusal(400, "Malformed auth code.", "invalid_grant")
        if form.get("redirect_uri") != consent.param("redirect_uri"):
            raise Refusal(400, "Bad Request", "redirect_uri_mismatch")
        proof = form.get("code_verifier", "")
        if consent.param("code_challenge_method") == "S256":
            proof = base64.urlsafe_b64encode(hashlib.sha256(proof.encode()).digest()).decode().rstrip("=")
        if proof != consent.param("code_challenge"):
            raise Refusal(400, "Invalid code verifier.", "invalid_grant")
        sign_in = SignIn(self._granted(consent))
        answer = self._access(sign_in)
        if "consent" in consent.param("prompt"):  # An account that signed in before gets no refresh token otherwise.
            answer["refresh_token"] = f"{REFRESH_TOKEN}-{secrets.token_hex(8)}"
            self._by_refresh[answer["refresh_token"]] = sign_in
        return answer

    def _access(self, sign_in: SignIn) -> Json:
        token = f"{ACCESS_TOKEN}-{secrets.token_hex(8)}"
        self._by_access[token] = sign_in
        return {"access_token": token, "expires_in": 3599, "scope": " ".join(sign_in.scopes), "token_type": "Bearer"}
