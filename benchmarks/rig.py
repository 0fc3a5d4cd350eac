"""A whole Morrow outside pytest: in this process, or as real ones."""

import io
import logging
import os
import tempfile
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import structlog

import agent.google.session
from agent.core.settings.providers import is_provider_variable
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack
from tests.support.world import START, World


def isolate():
    """Dummy keys and loopback only, and no waiting on the real clock."""
    for name in list(os.environ):
        inherited = name.startswith("MORROW_") or is_provider_variable(name)
        if inherited or name.lower() in ("http_proxy", "https_proxy", "all_proxy"):
            del os.environ[name]
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    agent.google.session.RETRY_WAIT_SECONDS = 0


@contextmanager
def own_redis():
    with tempfile.TemporaryDirectory() as folder:
        server = RedisServer(folder).start()
        try:
            yield server
        finally:
            server.kill()


@contextmanager
def own_world(redis_server, now=START):
    redis_server.client.flushall()
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder), redis_server, now)
        with world.sandbox:
            yield world.configure()


@contextmanager
def own_stack(**settings):
    with (
        tempfile.TemporaryDirectory() as folder,
        redirect_stdout(io.StringIO()),  # a Stack prints its log as it ends
        Stack(Path(folder, "home"), **settings) as stack,
    ):
        yield stack
