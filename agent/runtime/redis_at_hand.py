"""A Redis for a command that needs one while Morrow may be stopped."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from agent.core.clock import system_clock
from agent.core.errors import InputError, Outage
from agent.core.settings import Settings
from agent.runtime.children import Child, stop
from agent.runtime.private_redis import PrivateRedis
from agent.store.connection import Store

_GRACE_SECONDS = 5
_POLL_SECONDS = 0.02


class WillNotStart(InputError):
    """The private Redis cannot load what it kept."""


@contextmanager
def redis_at_hand(settings: Settings) -> Iterator[None]:
    if settings.redis.url or answers(settings):
        yield
        return
    redis = PrivateRedis(settings)
    child = Child("redis", redis.spawn, longest_pause=0)
    with redis.claimed():
        try:
            child.tend(time.monotonic())
            while not redis.is_ready():
                if child.process is None or child.process.poll() is not None:
                    raise WillNotStart(str(redis.failure()))
                time.sleep(_POLL_SECONDS)
            yield
        finally:
            stop([child], _GRACE_SECONDS)


def answers(settings: Settings) -> bool:
    try:
        return bool(Store(settings.redis_url, system_clock).info("server"))
    except Outage:
        return False
