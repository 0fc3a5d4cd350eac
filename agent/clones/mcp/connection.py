"""One connection to one MCP server.

It lives in a task of its own. The SDK's task groups then never enclose the caller, whose exceptions they would
wrap and whom they would cancel when the server fails.
"""

import asyncio
import logging
import math
import os
import shlex
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.oauth import OAuthError
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.types import INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR, CallToolResult, TextContent, Tool

from agent.clones.mcp import oauth
from agent.clones.mcp.sign_ins import SignIns
from agent.core.errors import InputError
from agent.core.settings import McpServer

MOST_TOOLS = 200
MOST_PAGES = 200
LARGEST_MESSAGE = 16 * 1024 * 1024
LEAST_START_SECONDS = 30.0  # a short timeout is meant for calls; npx alone takes seconds to start

# Where uvx and npx keep what they download. The image sets them, since its user may have no home folder.
_CACHE_VARIABLES = ("UV_CACHE_DIR", "UV_TOOL_DIR", "UV_PYTHON_INSTALL_DIR", "NPM_CONFIG_CACHE")
_GUARD = Path(__file__).with_name("guard.py")


class McpLost(Exception):
    """The server gave no answer, so the call may or may not have taken effect."""


class Connection:
    def __init__(self, name: str, server: McpServer, sign_ins: SignIns | None = None) -> None:
        self.name = name
        self._sign_ins = sign_ins
        self.server = server
        self._client: Client | None = None
        self._tools: list[Tool] = []
        self._problem = "it stopped"
        self._refusal = 0  # the last HTTP status that was an error
        self._settled = asyncio.Event()
        self._start_seconds = max(server.timeout_seconds, LEAST_START_SECONDS)
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + self._start_seconds)
        self.task = asyncio.create_task(self._hold())

    async def tools(self) -> list[Tool]:
        await self._settled.wait()
        if self._client is None:
            raise InputError(f"The MCP server {self.name} cannot be used: {self._problem}.")
        if not self._tools:
            raise InputError(f"The MCP server {self.name} cannot be used: it offers no tools. Check its settings.")
        return self._tools

    async def call(self, tool: str, arguments: dict[str, Any]) -> CallToolResult:
        if self._client is None or self.task.done():
            raise McpLost(f"The MCP server {self.name} has stopped.")
        # Not awaited directly: a cancelled call spends seconds trying to tell a hung server.
        call = asyncio.create_task(self._call(self._client, tool, arguments))
        seconds = self.server.timeout_seconds
        try:
            done, _ = await asyncio.wait((call, self.task), timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            call.cancel()
        if not done:
            raise McpLost(f"The MCP server {self.name} did not answer within {seconds:g} seconds.")
        if call in done and (result := call.result()):
            return result
        raise McpLost(
            f"The MCP server {self.name} stopped, or its answer was unreadable or over {LARGEST_MESSAGE >> 20} MB."
        )

    def close(self) -> None:
        """`task` ends once the server has. Unlike `task.cancel()`, this lets the SDK finish shutting it down."""
        self._scope.cancel()

    async def _call(self, client: Client, tool: str, arguments: dict[str, Any]) -> CallToolResult | None:
        try:
            result = await client.call_tool(tool, arguments)
            if self._sign_ins and self.server.url:
                self._sign_ins.note_success(self.name)
            return result
        except (ConnectionClosedError, SessionNotFoundError):
            return None
        except OAuthError as error:  # the server turned the call away, so it did not run
            return CallToolResult(content=[TextContent(text=f"Not called: {self._explain(error)}.")], is_error=True)
        except MCPError as error:
            # The SDK makes up these codes itself, for an answer that it cannot read or a gateway's error page.
            if error.code in (PARSE_ERROR, INVALID_REQUEST) or (self.server.url and error.code == INTERNAL_ERROR):
                return None
            return CallToolResult(content=[TextContent(text=error.message)], is_error=True)
        except Exception:
            return None

    async def _hold(self) -> None:
        quieten_sdk()
        try:
            with self._scope:
                transport = self._http() if self.server.url else self._stdio()
                async with Client(transport, cache=None, validate_tool_results=False) as client:
                    self._tools = await _list_tools(client)
                    self._client, self._scope.deadline = client, math.inf
                    self._settled.set()
                    await anyio.sleep_forever()
            self._problem = f"it did not list its tools within {self._start_seconds:g} seconds"
        except Exception as error:
            self._problem = self._explain(error)
        finally:
            self._settled.set()

    def _explain(self, error: BaseException) -> str:
        """In Morrow's words alone: the server's or the SDK's may quote a URL, an argument or a header."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, InputError):
            return str(error)
        if isinstance(error, OAuthError):
            if self._sign_ins and oauth.has_lapsed(error):
                self._sign_ins.note_lapse(self.name)
            return oauth.explain(self.name, error)
        if self._refusal == 401:
            return f"it answered HTTP 401; sign in with `morrow mcp login {self.name}`, or check its headers"
        if self._refusal:
            return f"it answered HTTP {self._refusal}; check its url and headers"
        if self.server.url:
            return f"it cannot be reached or does not speak MCP ({type(error).__name__}); check its url"
        return f"it stopped or did not list its tools ({type(error).__name__}); run its command by hand to see why"

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        guard = ["-I", "-S", str(_GUARD), str(os.getpid()), str(LARGEST_MESSAGE), *_command(self.server)]
        caches = {name: os.environ[name] for name in _CACHE_VARIABLES if name in os.environ}
        parameters = StdioServerParameters(command=sys.executable, args=guard, env=caches | self.server.env)
        with open(os.devnull, "w") as nowhere:
            async with stdio_client(parameters, errlog=nowhere) as streams:
                yield streams

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        hooks, auth = {"response": [self._check_response]}, None
        if self._sign_ins and self._sign_ins.tokens.has_signed_in(self.name):
            auth = oauth.auth_for(self.name, self.server, self._sign_ins.tokens)
        async with (
            httpx2.AsyncClient(
                headers=self.server.headers, auth=auth, timeout=self._start_seconds, event_hooks=hooks
            ) as http,
            streamable_http_client(
                self.server.url, http_client=http, max_sse_event_size=LARGEST_MESSAGE, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    async def _check_response(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._refusal = response.status_code if response.is_error else 0
        if int(response.headers.get("content-length", 0)) > LARGEST_MESSAGE:
            raise httpx2.ReadError("the answer is too large")


def _command(server: McpServer) -> list[str]:
    """Read as a shell would: a command written as one string is split into words, and ~ is the home folder."""
    path = server.env.get("PATH")
    words = server.command
    if len(words) == 1 and not shutil.which(os.path.expanduser(words[0]), path=path):
        with suppress(ValueError):
            words = shlex.split(words[0])
    words = [os.path.expanduser(word) for word in words]
    if not (words and shutil.which(words[0], path=path)):
        raise InputError("the program that its command names is not installed, not on PATH or not executable")
    return words


async def _list_tools(client: Client) -> list[Tool]:
    tools: dict[str, Tool] = {}
    cursor = None
    for _ in range(MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if len(tools) > MOST_TOOLS:
            raise InputError(f"it offers more than the limit of {MOST_TOOLS} tools")
        if not (cursor := page.next_cursor):
            return list(tools.values())
    raise InputError(f"its list of tools runs past the limit of {MOST_PAGES} pages")


def quieten_sdk() -> None:
    """The SDK logs whatever a server prints by mistake, and httpx2 each URL, which may hold a key."""
    for name in ("mcp", "client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    logging.getLogger("httpx2").setLevel(logging.WARNING)
