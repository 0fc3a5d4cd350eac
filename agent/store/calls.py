"""Calls from a clone worker on another host to the host that has the home, carried by Redis.

A call is a key that soon expires unless the main host is working on it. So one that waited while that host was away
is dropped, not made late, and no clock but Redis's is read. Each is made at most once.
"""

import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

from agent.core.clock import system_clock
from agent.core.errors import InputError, Outage
from agent.core.log import log_and_continue
from agent.store.connection import Store, Transaction
from agent.text.catalog import reason

LARGEST_MESSAGE = 128 * 2**20
_QUEUE = "home:calls"
_KEPT_MS = 10_000
_WAIT_SECONDS = 1
_REDIS_SECONDS = 20  # long enough to send a large file
_AT_ONCE = 32

Answer = Callable[[str, Event], str]  # the event is set when the caller has stopped waiting


def within_limit(message: str) -> str:
    if len(message) > LARGEST_MESSAGE:
        raise InputError(reason("runtime.too_large_to_share", megabytes=LARGEST_MESSAGE * 3 // 4 // 2**20))
    return message


class HomeCalls:
    def __init__(self, redis_url: str) -> None:
        self._store = Store(redis_url, system_clock, _REDIS_SECONDS)

    def call(self, request: str, cancel: Event | None = None) -> str:
        """Raises Outage when no answer comes. The call may have been made all the same."""
        call = secrets.token_hex(16)

        def post(transaction: Transaction) -> None:
            transaction.write("SET", f"home:call:{call}", within_limit(request), "PX", _KEPT_MS)
            transaction.write("RPUSH", _QUEUE, call)
            transaction.write("PEXPIRE", _QUEUE, _KEPT_MS)

        self._store.transact(post)
        while not (cancel and cancel.is_set()):
            if popped := self._store.call("BLPOP", f"home:answer:{call}", _WAIT_SECONDS):
                return str(popped[1])
            if not self._store.call("EXISTS", f"home:call:{call}"):
                if last_moment := self._store.call("LPOP", f"home:answer:{call}"):
                    return str(last_moment)
                break
        self._store.call("DEL", f"home:call:{call}")
        raise Outage("Morrow's main host", "it does not answer this worker", fix=reason("runtime.fix_main_host"))

    def serve(self, answer: Answer, stop: Event) -> None:
        under_way: dict[str, Event] = {}
        threads = ThreadPoolExecutor(_AT_ONCE, "home")

        def work(call: str, request: str, cancel: Event) -> None:
            with log_and_continue("answering another host"):
                try:
                    self._reply(call, answer(request, cancel))
                finally:
                    del under_way[call]

        try:
            while not stop.is_set():
                if (popped := self._store.call("BLPOP", _QUEUE, _WAIT_SECONDS)) and (
                    request := self._store.get(f"home:call:{popped[1]}")
                ):
                    under_way[popped[1]] = Event()
                    threads.submit(work, popped[1], request, under_way[popped[1]])
                for call, cancel in list(under_way.items()):
                    if not self._store.call("PEXPIRE", f"home:call:{call}", _KEPT_MS):
                        cancel.set()
        finally:
            for cancel in list(under_way.values()):
                cancel.set()
            threads.shutdown(wait=False, cancel_futures=True)

    def _reply(self, call: str, answer: str) -> None:
        def post(transaction: Transaction) -> None:
            transaction.write("RPUSH", f"home:answer:{call}", answer)
            transaction.write("PEXPIRE", f"home:answer:{call}", _KEPT_MS)
            transaction.write("DEL", f"home:call:{call}")

        with suppress(Outage):  # the caller meets the same outage
            self._store.transact(post)
