"""A threaded HTTP/1.1 server on loopback that starts and stops at once."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import responses
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qs

from agent.sandbox.wire import Request, Response

MAX_BODY_BYTES = 64 * 2**20


class Server(ThreadingTCPServer):
    """`answer` returns None to close the connection unanswered."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, port: int, answer: Callable[[Request], Response | None]) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer = answer
        self.port: int = self.server_address[1]
        self._connections: set[socket.socket] = set()
        self._stopping = False
        self._thread = threading.Thread(target=self._accept, name="sandbox", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        socket.create_connection(("127.0.0.1", self.port)).close()  # Wakes the accepting thread, which does not poll.
        self._thread.join()
        self.server_close()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self._stopping:
            self.handle_request()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with suppress(OSError):  # Clients are killed on purpose.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Calls are kept in `Sandbox.calls` instead."""

    def _serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = headers.get("content-length", "0")
        if "transfer-encoding" in headers or not length.isdecimal():
            return self.send_error(411)
        if len(length) > 12 or int(length) > MAX_BODY_BYTES:
            return self.send_error(413)
        body = self.rfile.read(int(length))
        if len(body) < int(length):
            self.close_connection = True
            return None
        method, (path, _, query) = self.command, self.path.partition("?")
        if "x-http-method-override" in headers:  # How Google's client sends a GET with a long URL.
            method, query, body = headers["x-http-method-override"], body.decode("latin-1"), b""
        self._write(self.server.answer(Request(method, path, parse_qs(query), headers, body, self._abandoned)))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _write(self, response: Response | None) -> None:
        if response is None:
            self.close_connection = True
            return
        headers = {"Content-Length": str(len(response.body)), **response.headers}
        lines = [f"HTTP/1.1 {response.status} {responses.get(response.status, 'Error')}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        body = b"" if self.command == "HEAD" else response.body
        self.wfile.write("\r\n".join([*lines, "", ""]).encode() + (b"" if response.drip_seconds else body))
        for byte in body if response.drip_seconds else b"":
            time.sleep(response.drip_seconds)
            self.wfile.write(bytes([byte]))

    def _abandoned(self) -> bool:
        try:
            return not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
