"""Start Morrow's processes in order, restart those that die, and stop them in reverse.

The supervisor has no threads, so it can fork each part at any time. The parts then share the code that it has loaded.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

from agent.core.clock import system_clock
from agent.core.log import log
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.runtime.children import Child, Process, stop
from agent.runtime.clone_worker import CloneWorker
from agent.runtime.forks import Fork, can_fork
from agent.runtime.locks import use_home
from agent.runtime.private_redis import PrivateRedis
from agent.runtime.process_group import own_group
from agent.store.connection import Store
from workers import preload
from workers.celery import main as run_celery

_POLL_SECONDS = 0.1
_WORKER_GRACE_SECONDS = 2
_REDIS_GRACE_SECONDS = 3
_REDIS_SECONDS = 0.5  # parts must be restarted while Redis hangs


class Program(NamedTuple):
    """One part, as a function for a fork and as `python -m` arguments for a system that cannot fork safely."""

    main: Callable[[], object]
    arguments: Sequence[str]


def _celery(*words: str) -> Program:
    return Program(partial(run_celery, words), ("workers.celery", *words))


class Supervisor:
    """`with supervisor.started(): supervisor.run_until_signalled()`"""

    def __init__(self, settings: Settings, web: Program) -> None:
        self._settings = settings
        self._web = web
        self._parts: list[Child | CloneWorker] = []
        self._redis = None if settings.redis.url else PrivateRedis(settings)
        self._stopping = False

    @contextmanager
    def started(self) -> Iterator[None]:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup is obeyed
                signal.signal(number, self._ask_to_stop)
        home = self._settings.home
        with own_group(), use_home(home), ExitStack() as cleanup:
            StateFile(home).installed(system_clock())
            if self._redis:
                cleanup.enter_context(self._redis.claimed())
                server = Child("redis", self._redis.spawn, self._longest_pause)
                cleanup.callback(stop, [server], _REDIS_GRACE_SECONDS)
                self._start(server)
                self._redis.wait_until_ready(server.process)
            if can_fork():
                preload.for_supervisor(self._settings)
            if not self._stopping:
                self._start_morrow(cleanup)
                log.info("started", home=str(home), pid=os.getpid())
            yield
        log.info("stopped")

    def run_until_signalled(self) -> None:
        while not self._stopping:
            for part in self._parts:
                part.keep_running(time.monotonic())
            if self._redis:
                self._redis.keep_reachable()
            time.sleep(_POLL_SECONDS)

    @property
    def _longest_pause(self) -> float:
        return self._settings.loop.retry_seconds / 2

    def _ask_to_stop(self, *_: object) -> None:
        self._stopping = True

    def _start_morrow(self, cleanup: ExitStack) -> None:
        """The watcher is in the web app's process, so that it can report a pipeline that hangs."""
        web = self._child("web", self._web)
        pipeline = self._child("pipeline", _celery("worker", "-Q", "pipeline", "--threads", "--beat"))
        new_clones = partial(self._child, "clones", _celery("worker", "-Q", "clones"))
        store = Store(self._settings.redis_url, system_clock, _REDIS_SECONDS)
        clones = CloneWorker(new_clones, store, self._settings, time.monotonic())
        cleanup.callback(lambda: stop([web, pipeline, *clones.children], _WORKER_GRACE_SECONDS))
        self._start(web, pipeline, clones)

    def _start(self, *parts: Child | CloneWorker) -> None:
        self._parts += parts
        for part in parts:
            part.keep_running(time.monotonic())

    def _child(self, role: str, program: Program) -> Child:
        return Child(role, partial(self._spawn, role, program), self._longest_pause)

    def _spawn(self, role: str, program: Program) -> Process:
        home = self._settings.home
        if can_fork():
            return Fork(f"{role}-server", home, program.main)
        return subprocess.Popen(
            [sys.executable, "-P", "-m", *program.arguments],
            cwd=home,
            env=os.environ | {"MORROW_HOME": str(home)},
            stdin=subprocess.DEVNULL,
        )
