"""Serve the web app and run the watcher beside it, each in a thread of the calling process."""

import logging
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from agent.core.errors import InputError
from agent.web.app import THREADS, create_app
from agent.wiring import Services

# The app refuses far smaller bodies. Up to here the body is read first, so that its sender gets to see the 413.
_LARGEST_READ = 32 * 2**20
_LARGEST_HEADERS = 32 * 2**10
_CONNECTIONS = 200
_IDLE_SECONDS = 20
_STOP_SECONDS = 2
LASTING_THREADS = ("watcher", "web", "waitress")


class CannotListen(InputError):
    """There is no page, but the watcher runs on until `stop` is called."""

    def __init__(self, message: str, stop: Callable[[], None]) -> None:
        super().__init__(message)
        self.stop = stop


def start(services: Services, busy: Callable[[], AbstractContextManager[None]] = nullcontext) -> Callable[[], None]:
    """Returns the function that stops both. Each request and each look of the watcher's happens inside `busy`."""
    web, stopping = services.settings.web, threading.Event()
    threading.Thread(target=services.new_watcher().run, args=(stopping, busy), daemon=True, name="watcher").start()
    try:
        family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
        listener = socket.create_server((web.host, web.port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise CannotListen(
            f"The web app cannot listen on port {web.port} of {web.host}: {reason}. "
            "Stop whatever is using it, or change web.port or web.host in morrow.toml.",
            stopping.set,
        ) from None

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    app = create_app(services)

    def answer(environ: Any, start_response: Any) -> Iterable[bytes]:
        with busy():
            return app(environ, start_response)

    connections: dict[int, Any] = {}
    server: Any = create_server(
        answer,
        map=connections,
        sockets=[listener],
        threads=THREADS,
        ident="Morrow",
        max_request_body_size=_LARGEST_READ,
        max_request_header_size=_LARGEST_HEADERS,
        connection_limit=_CONNECTIONS,
        channel_timeout=_IDLE_SECONDS,
        cleanup_interval=_IDLE_SECONDS // 4,
    )

    def serve() -> None:
        while not stopping.is_set():
            wasyncore.loop(timeout=1, use_poll=True, map=connections, count=1)
        server.task_dispatcher.shutdown(timeout=_STOP_SECONDS / 2)
        wasyncore.close_all(connections)

    serving = threading.Thread(target=serve, daemon=True, name="web")
    serving.start()

    def stop() -> None:
        if not stopping.is_set():
            server.trigger.pull_trigger(stopping.set)  # wakes the loop, which then closes its own sockets
        serving.join(_STOP_SECONDS)
        stopping.set()

    return stop
