"""Signing in to an MCP server. The SDK does discovery, registration, PKCE and refresh; Morrow keeps its tokens."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable

from mcp.client.oauth import (
    OAuthApp,
    OAuthError,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoreKey,
    UserAuth,
)

from agent.core.errors import InputError
from agent.core.settings import McpServer
from agent.store.mcp_tokens import McpTokens
from agent.text.strings import one_line

CALLBACK_PORT = 8766  # fixed, because a client that is registered by hand has to name it


class _Store:
    def __init__(self, tokens: McpTokens, server: str) -> None:
        self._tokens = tokens
        self._server = server

    async def get(self, key: StoreKey, /) -> str | None:
        return await asyncio.to_thread(self._tokens.get, self._server, str(key))

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        return await asyncio.to_thread(self._tokens.compare_and_set, self._server, str(key), expected, value, ttl)


def auth_for(name: str, server: McpServer, tokens: McpTokens, port: int = CALLBACK_PORT) -> UserAuth:
    """It refreshes tokens by itself and never prompts. Tokens are bound to the URL, so a changed one gets none."""
    client = None
    if server.client_id:
        secret = server.client_secret or None
        client = RegisteredClient(issuer=server.issuer, client_id=server.client_id, client_secret=secret)
    app = OAuthApp(
        "Morrow",
        store=_Store(tokens, name),
        redirect_uri=f"http://127.0.0.1:{port}/{{issuer_hash}}/callback",
        server_settings={server.url: ServerSettings(client=client, scopes=server.scopes or None)},
    )
    return app.auth(server.url, user_id="owner")


async def sign_in(
    name: str, server: McpServer, tokens: McpTokens, port: int, visit: Callable[[str], Awaitable[str]]
) -> None:
    """`visit` has the owner open an address, and returns the one that their browser was then sent to."""
    auth, session = auth_for(name, server, tokens, port), secrets.token_hex(16)
    try:
        request = await auth.start_authorization(session_id=session)
        await auth.finish_authorization(await visit(request.url), session_id=session)
    except PreRegistrationRequiredError as error:
        raise InputError(
            f"{name} does not let a program register itself. Create an OAuth app with that service, whose redirect "
            f'address is {error.redirect_uri}. Then set client_id, client_secret and issuer = "{error.issuer}" '
            f"under [mcp.{name}], and run this again."
        ) from None
    except OAuthError as error:
        cause = "access was denied" if error.reason == "access_denied" else one_line(str(error), 300).rstrip(".")
        raise InputError(f"Not signed in to {name}: {cause}. Run `morrow mcp login {name}` to try again.") from None
    tokens.set_lapsed(name, False)


def has_lapsed(error: OAuthError) -> bool:
    return not isinstance(error, OAuthUnavailableError) and error.reason != "insufficient_scope"


def explain(name: str, error: OAuthError) -> str:
    """In Morrow's words alone, since a model may read them."""
    if isinstance(error, OAuthUnavailableError):
        return "its sign-in could not be renewed just now; try again later"
    if error.reason == "insufficient_scope":
        return f"the sign-in does not allow this; the owner can set mcp.{name}.scopes and run `morrow mcp login {name}`"
    return f"its sign-in has lapsed; the owner must run `morrow mcp login {name}`"
