"""A second Morrow beside a World's, and a Redis that loses its latest writes."""

from types import SimpleNamespace

import redis

from agent.store.snapshot import WholeStore
from tests.support.world import World


class OtherInstall(World):
    """Another home on the same sandbox and clock. Its Redis is its own, unless `database` is 0."""

    def __init__(self, first, home, database=1):
        self._first = first
        url = f"{first.redis.url.rpartition('/')[0]}/{database}"
        super().__init__(home, SimpleNamespace(url=url, client=redis.Redis.from_url(url, protocol=2)), first.now)
        self.sandbox, self.calendar, self.gmail, self.claude = first.sandbox, first.calendar, first.gmail, first.claude
        self.sections = first.sections | {"redis": {"url": url}}
        self.configure()

    @property
    def now(self):
        return self._first.now

    @now.setter
    def now(self, moment):
        self._first.now = moment


def tick_together(*worlds, times=1):
    """In the order given, and each inbox before its calendar: the order in which a second install does most harm."""
    for _ in range(times):
        worlds[0].now += worlds[0].settings.tick
        for task in ("inbox", "tick"):
            for world in worlds:
                world.queue.append((task, ""))
            for world in worlds:
                world.handle(*world.queue.pop())
            for world in worlds:
                world.drain()


def whole_store(world):
    return WholeStore(world.settings.redis_url, lambda: world.now)
