"""One HTTP request, to a public or allowed address, with a deadline.

The socket is opened here and handed to urllib3. So the name is resolved only once, and nothing in the environment
(a proxy, .netrc) has a say.
"""

import socket
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from threading import Thread, Timer
from typing import Any

import certifi
from urllib3 import BaseHTTPResponse
from urllib3.connection import HTTPConnection
from urllib3.util import Url

from agent.core.errors import InputError
from agent.text.catalog import reason

Resolver = Callable[..., Sequence[tuple[Any, ...]]]
Address = IPv4Address | IPv6Address

_CONNECT_SECONDS = 5  # Short, so that a dead address leaves time for the host's next one.
_NAT64 = ip_network("64:ff9b::/96")
_FAKE_IP = ip_network("198.18.0.0/15")  # Proxies such as Clash resolve every name into it.
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Morrow)",
    "Accept": "text/html, */*;q=0.8",
    "Accept-Encoding": "gzip, deflate",
    "Cache-Control": "no-cache",
}


@contextmanager
def get(url: Url, private_hosts: Sequence[str], resolve: Resolver, deadline: float) -> Iterator[BaseHTTPResponse]:
    """The answer, with its body unread and no redirect followed. `deadline` is on the monotonic clock."""
    host = (url.host or "").strip("[]")
    port = url.port or (443 if url.scheme == "https" else 80)
    addresses = _resolve(host, port, resolve, deadline)
    for address in addresses:
        if not is_public(address) and not _is_allowed(host, address, port, private_hosts):
            code = "fetch.fake_ip" if address in _FAKE_IP else "fetch.private_address"
            raise InputError(reason(code, address=str(address)))
    with (
        _connect(addresses, port, deadline) as plain,
        _close_at_deadline(plain, deadline),
        closing(HTTPConnection(host, port, timeout=_seconds_left(deadline))) as connection,
    ):
        connection.sock = _start_tls(plain, host) if url.scheme == "https" else plain
        headers = {"Host": url.netloc or host, **_HEADERS}
        connection.request("GET", url.request_uri, headers=headers, preload_content=False)
        with closing(connection.getresponse()) as response:
            yield response


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        embedded = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else address.ipv4_mapped
        if embedded := embedded or address.sixtofour:
            return is_public(embedded)
        if address.is_site_local:
            return False
    return address.is_global and not address.is_multicast and not address.is_reserved


def _is_allowed(host: str, address: Address, port: int, private_hosts: Sequence[str]) -> bool:
    names = {host.rstrip("."), str(address), f"[{address}]"}
    names |= {f"{name}:{port}" for name in names if name.startswith("[") or ":" not in name}
    return any(entry.lower().rstrip(".") in names or _in_network(address, entry) for entry in private_hosts)


def _in_network(address: Address, entry: str) -> bool:
    with suppress(ValueError):
        return "/" in entry and address in ip_network(entry, strict=False)
    return False


def _seconds_left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds


def _resolve(host: str, port: int, resolve: Resolver, deadline: float) -> list[Address]:
    with suppress(ValueError):
        return [ip_address(host)]
    answer: Future[Sequence[tuple[Any, ...]]] = Future()

    def ask() -> None:
        try:
            answer.set_result(resolve(host, port, type=socket.SOCK_STREAM))
        except Exception as error:
            answer.set_exception(error)

    # The system's resolver takes no timeout.
    Thread(target=ask, daemon=True).start()
    return list(dict.fromkeys(ip_address(row[4][0]) for row in answer.result(_seconds_left(deadline))))


def _connect(addresses: Sequence[Address], port: int, deadline: float) -> socket.socket:
    for address in addresses:
        with suppress(OSError):
            connected = socket.create_connection((str(address), port), min(_CONNECT_SECONDS, _seconds_left(deadline)))
            connected.settimeout(None)  # From here on `_close_at_deadline` is the limit.
            return connected
    raise ConnectionError


def _start_tls(plain: socket.socket, host: str) -> ssl.SSLSocket:
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context.wrap_socket(plain, server_hostname=host.rstrip("."))


@contextmanager
def _close_at_deadline(connected: socket.socket, deadline: float) -> Iterator[None]:
    """A socket's own timeout starts again with every byte, so a slow drip outlasts it."""

    def shut_down() -> None:
        with suppress(OSError):
            handle.shutdown(socket.SHUT_RDWR)

    with connected.dup() as handle:  # TLS takes the original over.
        timer = Timer(_seconds_left(deadline), shut_down)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
    _seconds_left(deadline)  # A body that was cut off can look complete.
