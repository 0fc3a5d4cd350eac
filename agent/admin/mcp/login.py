"""Sign in to an MCP server from a terminal. The browser may be on this machine or on any other."""

import asyncio
import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from agent.admin.terminal import LONGEST_ANSWER, show
from agent.clones.mcp.connection import quieten_sdk
from agent.clones.mcp.oauth import sign_in
from agent.core.errors import InputError
from agent.core.settings import McpServer
from agent.store.mcp_tokens import McpTokens

_SIGN_IN_SECONDS = 600


def log_in(name: str, server: McpServer, tokens: McpTokens, port: int) -> None:
    if not server.url:
        raise InputError(f"{name} is a program on this machine, so it has no sign-in. Give it its key in `env`.")

    async def visit(url: str) -> str:
        return _wait_for_return(url, port)  # nothing else is running, and Ctrl-C must end the wait

    quieten_sdk()
    loop = asyncio.new_event_loop()  # unlike `asyncio.run`, it leaves Ctrl-C alone
    try:
        loop.run_until_complete(sign_in(name, server, tokens, port, visit))
    finally:
        loop.close()


def _wait_for_return(url: str, port: int) -> str:
    """The address that the browser is sent back to: caught on this machine, or else pasted."""
    state, returned = _state_of(url), queue.Queue[str]()
    with _listening(port, state, returned):
        show(
            "Open this address in a browser, on any machine, and allow access:",
            "",
            url,
            "",
            "On another machine the browser then ends on a page that does not load. Paste that page's address here:",
        )
        threading.Thread(target=_read_pasted, args=(state, returned), daemon=True).start()
        try:
            return returned.get(timeout=_SIGN_IN_SECONDS)
        except queue.Empty:
            raise InputError(f"Nobody signed in within {_SIGN_IN_SECONDS // 60} minutes. Run this again.") from None


def _read_pasted(state: str, returned: "queue.Queue[str]") -> None:
    while line := sys.stdin.readline(LONGEST_ANSWER):
        address = line.strip().strip("\"'<>")
        if _state_of(address) == state and "response_type=" not in address:
            return returned.put(address if "://" in address.partition("?")[0] else f"http://{address}")
        if address:
            show("That is not where this sign-in ended. Paste the whole address, which begins http://127.0.0.1:")
    return None


@contextmanager
def _listening(port: int, state: str, returned: "queue.Queue[str]") -> Iterator[None]:
    class Callback(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            is_ours = _state_of(self.path) == state
            self.send_response(200 if is_ours else 404)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            if is_ours:
                self.wfile.write(b"You can close this tab. The terminal says whether Morrow is signed in.")
                returned.put(f"http://127.0.0.1:{port}{self.path}")

        def log_message(self, format: str, *arguments: object) -> None:
            """The address holds the code."""

    try:
        listener = ThreadingHTTPServer(("127.0.0.1", port), Callback)
    except OSError:  # the port is taken, and pasting still works
        yield
        return
    with listener:
        threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            listener.shutdown()


def _state_of(address: str) -> str:
    try:
        return parse_qs(urlsplit(address).query).get("state", [""])[0]
    except ValueError:
        return ""
