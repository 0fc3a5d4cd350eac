"""Stand between Morrow and the client libraries of Google, Claude and Redis: record each call, and fail at one."""

import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from unittest.mock import patch
from urllib.parse import urlsplit

import httpx2
import redis
import requests

from tests.support.world import Crash

FAULTS = ("crash before", "crash after", "lost answer")
_REDIS_READS = {"MGET", "HGET", "HGETALL", "EXISTS", "SISMEMBER", "SCARD", "SMEMBERS", "ZSCORE", "ZCARD", "ZCOUNT"}


@dataclass(frozen=True)
class Step:
    service: str
    what: str
    writes: bool


class Tripwire:
    def __init__(self, at=None, fault=None):
        self.steps = []
        self.at, self.fault = at, fault
        self.struck = False
        self.dead = False  # a killed process makes no further call, not even from a `finally`
        self._thread = threading.get_ident()

    @contextmanager
    def call(self, step, lost):
        if threading.get_ident() != self._thread:
            yield
            return
        if self.dead:
            raise Crash
        strikes = len(self.steps) == self.at
        self.steps.append(step)
        self.struck |= strikes
        if strikes and self.fault == "crash before":
            self._die()
        yield
        if strikes and self.fault == "crash after":
            self._die()
        if strikes:
            raise lost("the answer was lost")

    def _die(self):
        self.dead = True
        raise Crash

    @contextmanager
    def armed(self):
        wire, pipeline = self, redis.client.Pipeline
        request, send = requests.Session.request, httpx2.AsyncClient.send
        execute = pipeline.execute

        def to_google(session, method, url, **options):
            step = Step("Google", f"{method} {urlsplit(url).path[-50:]}", writes=method != "GET")
            with wire.call(step, requests.ConnectionError):
                return request(session, method, url, **options)

        async def to_claude(client, message, **options):
            with wire.call(Step("Claude", "messages", writes=True), httpx2.ReadError):
                return await send(client, message, **options)

        def to_redis(original):
            def command(client, name, *arguments, **options):
                if name in ("WATCH", "UNWATCH"):  # part of the read that follows
                    return original(client, name, *arguments, **options)
                reads = name in _REDIS_READS or "RANGE" in name
                with wire.call(Step("Redis", f"{name} {arguments[0]}", writes=not reads), redis.ConnectionError):
                    return original(client, name, *arguments, **options)

            return command

        def transaction(pipe, *arguments, **options):
            what = "MULTI " + " ".join(dict.fromkeys(str(queued[0][1]) for queued in pipe.command_stack))
            with wire.call(Step("Redis", what, writes=True), redis.ConnectionError):
                return execute(pipe, *arguments, **options)

        with ExitStack() as stack:
            for owner, name, stand_in in (
                (requests.Session, "request", to_google),
                (httpx2.AsyncClient, "send", to_claude),
                (redis.Redis, "execute_command", to_redis(redis.Redis.execute_command)),
                (pipeline, "immediate_execute_command", to_redis(pipeline.immediate_execute_command)),
                (pipeline, "execute", transaction),
            ):
                stack.enter_context(patch.object(owner, name, stand_in))
            yield self
