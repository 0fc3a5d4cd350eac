"""Stand between Morrow and the client libraries of every service: record each call, and fail at one."""

import smtplib
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from unittest.mock import patch
from urllib.parse import urlsplit

import httpx2
import redis
import requests
from imapclient import IMAPClient

from agent.calendars.builtin.collection import FolderCollection
from agent.core.errors import Outage
from agent.store.hooks import HookCalls
from agent.store.messages import MessageStore
from agent.store.messengers import MessengerStore
from tests.support.world import Crash

FAULTS = ("crash before", "crash after", "lost answer")
_BY_PATH = {"telegram": "Telegram", "_matrix": "Matrix"}
_REDIS_READS = {"MGET", "HGET", "HGETALL", "EXISTS", "SISMEMBER", "SCARD", "SMEMBERS", "ZSCORE", "ZCARD", "ZCOUNT"}
_IMAP_READS = ("login", "noop", "list_folders", "select_folder", "search", "fetch")
_IMAP_WRITES = ("add_flags", "remove_flags", "append", "create_folder", "move", "copy", "uid_expunge")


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
        self.left_a_doubt = False  # a send or a call whose fate is unknown, of which the owner was told
        self.dead = False  # a killed process makes no further call, not even from a `finally`
        self._thread = None  # while it is armed, the one whose calls count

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
    def armed(self, caldav_port=None):
        wire, pipeline = self, redis.client.Pipeline
        request, send = requests.Session.request, httpx2.AsyncClient.send
        execute = pipeline.execute

        def by_http(session, method, url, **options):
            path = urlsplit(url).path
            service = "CalDAV" if urlsplit(url).port == caldav_port else _BY_PATH.get(path.split("/")[1], "Google")
            step = Step(service, f"{method} {path[-50:]}", method not in ("GET", "PROPFIND", "REPORT"))
            with wire.call(step, requests.ConnectionError):
                return request(session, method, url, **options)

        async def to_model(client, message, **options):
            with wire.call(Step("Model", "model request", writes=True), httpx2.ReadError):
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

        def to_method(service, owner, name, lost, writes):
            original = getattr(owner, name)

            def command(*arguments, **options):
                with wire.call(Step(service, f"{service} {name}", writes), lost):
                    return original(*arguments, **options)

            return owner, name, command

        def to_database(name, owner):
            original = owner._connect

            @contextmanager
            def connect(store, *, write=False):
                step = Step(name, f"{name} {'write' if write else 'read'}", write)
                with wire.call(step, partial(Outage, name)), original(store, write=write) as database:
                    yield database

            return owner, "_connect", connect

        with ExitStack() as stack:
            for owner, name, stand_in in (
                (requests.Session, "request", by_http),
                (httpx2.AsyncClient, "send", to_model),
                (redis.Redis, "execute_command", to_redis(redis.Redis.execute_command)),
                (pipeline, "immediate_execute_command", to_redis(pipeline.immediate_execute_command)),
                (pipeline, "execute", transaction),
                to_database("messages.db", MessageStore),
                to_database("messengers.db", MessengerStore),
                *(
                    to_method("hooks.db", HookCalls, name, partial(Outage, "hooks"), name == "mark_started")
                    for name in ("waiting", "mark_started", "payload")
                ),
                *(
                    to_method("IMAP", IMAPClient, name, ConnectionResetError, name in _IMAP_WRITES)
                    for name in _IMAP_READS + _IMAP_WRITES
                ),
                *(
                    to_method("SMTP", smtplib.SMTP, name, smtplib.SMTPServerDisconnected, True)
                    for name in ("mail", "rcpt", "data")
                ),
                *(
                    to_method("Folder", FolderCollection, name, partial(Outage, "Folder"), name in ("put", "delete"))
                    for name in ("version", "etags", "fetch", "put", "delete")
                ),
            ):
                stack.enter_context(patch.object(owner, name, stand_in))
            self._thread = threading.get_ident()
            stack.callback(setattr, self, "_thread", None)
            yield self
