"""A loopback MCP server that needs a sign-in: the SDK's own server and authorization routes, with tokens in memory."""

import secrets
import socket
import threading
import time
from contextlib import contextmanager

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken

from tests.support.waiting import wait_for


class Authority:
    """It allows whoever asks. A refresh token works once, as with most hosted servers."""

    def __init__(self):
        self.url = ""
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.refreshes, self.denies, self.notes = 0, False, []

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        if self.denies:
            return construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        code = secrets.token_hex(16)
        fields = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 300, client_id=client.client_id, **fields
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        del self.codes[authorization_code.code]
        return self._issue(client)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        del self.refresh[refresh_token.token]
        self.refreshes += 1
        return self._issue(client)

    async def load_access_token(self, token):
        return self.access.get(token)

    def _issue(self, client):
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        self.access[access] = AccessToken(token=access, client_id=client.client_id, scopes=[], resource=self.url)
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=[])
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


@contextmanager
def oauth_mcp_server(*, registration=True):
    authority = Authority()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        authority.url = f"{origin}/mcp"
        auth = AuthSettings(
            issuer_url=origin,
            resource_server_url=authority.url,
            validate_token_resource=True,
            client_registration_options=ClientRegistrationOptions(enabled=registration),
        )
        server = MCPServer("crm", auth_server_provider=authority, auth=auth, log_level="CRITICAL")

        @server.tool()
        def add_note(text: str) -> str:
            """Add a note to the customer's file."""
            authority.notes.append(text)
            return f"Noted, with {get_access_token().token}."

        web = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_config=None, access_log=False))
        thread = threading.Thread(target=web.run, args=([listener],), daemon=True)
        thread.start()
        try:
            wait_for(lambda: web.started, "the MCP server")
            yield authority
        finally:
            web.should_exit = True
            thread.join(30)
