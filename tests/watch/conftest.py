import json

import pytest


class Watched:
    """A world whose watcher looks after every tick."""

    def __init__(self, world):
        self.world = world
        self.route = world.sandbox.url.replace("http", "json") + "/hooks/alert"
        self.configure(alerts={"urls": [self.route]}, heartbeat={"url": f"{world.sandbox.url}/hooks/ping"})

    def configure(self, **sections):
        self.world.configure(**sections)
        self.restart()

    def restart(self):
        self.watcher = self.world.services.new_watcher()

    def look(self):
        health = self.watcher.check()
        self.watcher.sender.wait(30)
        return health

    def tick(self, times=1):
        """Returns every state that was seen."""
        states = set()
        for _ in range(times):
            self.world.tick()
            states.add(self.look().state)
        return states

    @property
    def faults(self):
        return [check.name for check in self.world.services.status.health().faults]

    @property
    def alerts(self):
        return [json.loads(hook.body) for hook in self.world.sandbox.hooks if hook.path == "/hooks/alert"]

    @property
    def titles(self):
        return [alert["title"] for alert in self.alerts]

    @property
    def mails(self):
        return [mail.subject for mail in self.world.gmail.sent]

    @property
    def pings(self):
        return sum(hook.path == "/hooks/ping" for hook in self.world.sandbox.hooks)


@pytest.fixture
def unstarted(new_world):
    return Watched(new_world)


@pytest.fixture
def watched(unstarted):
    unstarted.look()
    unstarted.world.boot()
    assert unstarted.tick() == {"healthy"}
    return unstarted
