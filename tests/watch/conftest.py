import json

import pytest

from agent.runs.status import watcher_for


class Watched:
    """A world with a watcher that looks after every minute."""

    def __init__(self, world):
        self.world = world
        hooks = f"{world.sandbox.url}/hooks"
        world.configure(alerts={"urls": [f"{hooks}/alert".replace("http", "json")]}, heartbeat={"url": f"{hooks}/ping"})
        self.restart()

    def restart(self):
        self.watcher = watcher_for(self.world.services)

    def minutes(self, count, ticking=True):
        for _ in range(count):
            self.world.tick() if ticking else self.world.skip(minutes=1)
            health = self.watcher.look(self.world.now)
            self.watcher.courier.wait(30)
        return health

    @property
    def alerts(self):
        return [json.loads(hook.body) for hook in self.world.sandbox.hooks if hook.path == "/hooks/alert"]

    @property
    def titles(self):
        return [alert["title"] for alert in self.alerts]

    @property
    def pings(self):
        return sum(hook.path == "/hooks/ping" for hook in self.world.sandbox.hooks)


@pytest.fixture
def watched(world):
    watched = Watched(world)
    assert watched.minutes(1).state == "healthy"
    return watched
