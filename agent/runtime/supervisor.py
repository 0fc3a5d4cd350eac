"""Start Morrow's processes in order, restart those that die, and stop them in reverse."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from agent.core.clock import system_clock
from agent.core.log import log
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.runtime.children import Child, Process, stop
from agent.runtime.forks import Fork, can_fork
from agent.runtime.locks import use_home
from agent.runtime.private_redis import PrivateRedis
from agent.runtime.process_group import own_group
from workers import preload
from workers.celery import main as run_celery

_POLL_SECONDS = 0.1
_WORKER_GRACE_SECONDS = 2
_REDIS_GRACE_SECONDS = 3
_CELERY_ARGUMENTS = {
    "pipeline": ("worker", "-Q", "pipeline"),
    "clones": ("worker", "-Q", "clones"),
    "beat": ("beat",),
}


class Supervisor:
    """`with supervisor.started(): supervisor.run_until_signalled()`"""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._children: list[Child] = []
        self._redis = None if settings.redis.url else PrivateRedis(settings)
        self._stopping = False

    @contextmanager
    def started(self) -> Iterator[None]:
        """Start no thread before this: the workers are forked, and so share this process's memory."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup is obeyed
                signal.signal(number, self._ask_to_stop)
        home = self._settings.home
        with own_group(), use_home(home), ExitStack() as cleanup:
            StateFile(home).installed(system_clock())
            if self._redis:
                cleanup.enter_context(self._redis.claimed())
                (server,) = self._start({"redis": self._redis.spawn}, cleanup, _REDIS_GRACE_SECONDS)
                self._redis.wait_until_ready(server.process)
            if can_fork():
                preload.for_supervisor(self._settings)
            if not self._stopping:
                spawners = {role: partial(self._spawn_celery, role) for role in _CELERY_ARGUMENTS}
                self._start(dict(spawners), cleanup, _WORKER_GRACE_SECONDS)
                log.info("started", home=str(home), pid=os.getpid())
            yield
        log.info("stopped")

    def run_until_signalled(self) -> None:
        while not self._stopping:
            for child in self._children:
                child.keep_running(time.monotonic())
            if self._redis:
                self._redis.keep_reachable()
            time.sleep(_POLL_SECONDS)

    def _ask_to_stop(self, *_: object) -> None:
        self._stopping = True

    def _start(self, spawners: dict[str, Callable[[], Process]], cleanup: ExitStack, grace: float) -> list[Child]:
        children = [Child(role, spawn, self._settings.loop.retry_seconds / 2) for role, spawn in spawners.items()]
        cleanup.callback(stop, children, grace)
        self._children += children
        for child in children:
            child.keep_running(time.monotonic())
        return children

    def _spawn_celery(self, role: str) -> Process:
        """The first start can fork. A restart comes after the web app's threads, so it runs a new Python."""
        arguments, home = _CELERY_ARGUMENTS[role], self._settings.home
        if can_fork():
            return Fork(f"{role}-server", home, partial(run_celery, arguments))
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "workers.celery", *arguments],
            cwd=home,
            env=os.environ | {"MORROW_HOME": str(home)},
            stdin=subprocess.DEVNULL,
        )
