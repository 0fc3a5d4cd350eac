"""Morrow in one process, on a clock that the test moves: real Redis, real client libraries, the sandbox, no Celery."""

from collections import deque
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from agent.core.errors import InputError, Outage
from agent.core.home import load_settings
from agent.sandbox import Sandbox
from agent.wiring import Services
from tests.support.errors import no_unexpected_errors

# 10:00 on a Tuesday in Shanghai, the default zone.
START = datetime(2027, 1, 5, 2, 0, tzinfo=UTC)


class Crash(BaseException):
    """Stands for kill -9: nothing catches it, and no lease is given back."""


class World:
    def __init__(self, home, redis_server, now=START):
        self.home = home
        self.redis = redis_server
        self.now = now
        self.sandbox = Sandbox(clock=lambda: self.now)
        self.calendar, self.gmail, self.claude = self.sandbox.calendar, self.sandbox.gmail, self.sandbox.claude
        self.queue = deque()
        self.stopped = set()  # names of tasks that no worker takes
        self.expected_errors = set()  # names of exceptions that the test causes on purpose
        self.sections = {"redis": {"url": redis_server.url}, "plan": {"enabled": False}}

    def configure(self, **sections):
        """Merge settings over those so far, and restart."""
        for name, values in sections.items():
            self.sections[name] = self.sections.get(name, {}) | values
        self.sandbox.write_home(self.home, **self.sections)
        self.restart()
        return self

    def restart(self):
        self.queue.clear()
        self.settings = load_settings(self.home)
        self.services = Services(
            self.settings, lambda name, run_id: self.queue.append((name, run_id)), lambda: self.now
        )

    def boot(self):
        """What a pipeline worker does when it comes up. The first call fixes the install time."""
        self.services.start_pipeline()
        self.drain()

    def handle(self, name, run_id=""):
        services = self.services
        tasks = {
            "tick": lambda: services.ticker.tick(),
            "wake": lambda: services.waker.wake(),
            "clone": lambda: services.clone_runner.run(run_id),
            "command": lambda: services.run_without_model(run_id),
            "pulse": lambda: services.vitals.succeeded("clones"),
        }
        with no_unexpected_errors(self.expected_errors), suppress(Outage, InputError):
            tasks.get(name, lambda: services.step_runner.run(name))()

    def drain(self):
        for _ in range(100_000):
            if not self.queue:
                return
            name, run_id = self.queue.popleft()
            if name not in self.stopped:
                self.handle(name, run_id)
        raise AssertionError("the queue never emptied")

    def tick(self, times=1):
        """Move on one tick and do all that follows from it."""
        for _ in range(times):
            self.now += self.settings.tick
            self.queue.append(("tick", ""))
            self.drain()

    def skip(self, **span):
        """Time passes with Morrow down."""
        self.now += timedelta(**span)

    def later(self, **span):
        return self.now + timedelta(**span)

    def task(self, title, description="", **extra):
        """An owner's event that is due at the next tick."""
        return self.calendar.add(title, self.now + self.settings.tick, description, **extra)

    def runs(self, prefix=""):
        ledger = self.services.ledger
        runs = [run for run in (*ledger.ended(), *ledger.owed()) if run.id.startswith(prefix)]
        return sorted(runs, key=lambda run: (run.opened, run.due, run.id))

    def outcomes(self, prefix=""):
        return [run.outcome for run in self.runs(prefix)]

    def run(self, title):
        (run,) = [run for run in self.runs() if run.title == title]
        return run

    def wipe(self):
        self.redis.client.flushall()

    def log(self):
        return "".join(path.read_text() for path in sorted((self.home / "vault/morrow/log").glob("*.md")))
