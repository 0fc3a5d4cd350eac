"""Start Morrow's processes in order, restart those that die, and stop them in reverse.

Beat runs in the pipeline's process. The web app and the watcher run in this one, so they outlast any worker.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from agent.core.clock import system_clock
from agent.core.log import log
from agent.core.main_host import mark_main_home
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.runtime.children import Child, Process, stop
from agent.runtime.clone_worker import CloneWorker
from agent.runtime.forks import CAN_FORK, Fork, ForkGate
from agent.runtime.locks import use_home
from agent.runtime.memory import keep_memory_low
from agent.runtime.private_redis import PrivateRedis
from agent.runtime.process_group import own_group
from agent.store.connection import Store
from workers import preload
from workers.celery import main as run_celery

_POLL_SECONDS = 0.1
_WORKER_GRACE_SECONDS = 2
_REDIS_GRACE_SECONDS = 3
_REDIS_SECONDS = 0.5  # parts must be restarted while Redis hangs


class Supervisor:
    """`with supervisor.started(): supervisor.run_until_signalled()`"""

    def __init__(self, settings: Settings, gate: ForkGate) -> None:
        self._settings = settings
        self._gate = gate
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
            mark_main_home(home)
            if self._redis:
                cleanup.enter_context(self._redis.claimed())
                server = Child("redis", self._redis.spawn, self._longest_pause)
                cleanup.callback(stop, [server], _REDIS_GRACE_SECONDS)
                self._start(server)
                self._redis.wait_until_ready(server.process)
            if CAN_FORK:
                preload.for_supervisor(self._settings)
            if not self._stopping:
                keep_memory_low(self._settings, self._gate.busy)
                self._start_workers(cleanup)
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

    def _start_workers(self, cleanup: ExitStack) -> None:
        pipeline = self._worker("pipeline", "--threads", "--beat")
        store = Store(self._settings.redis_url, system_clock, _REDIS_SECONDS)
        clones = CloneWorker(partial(self._worker, "clones"), store, self._settings, time.monotonic())
        cleanup.callback(lambda: stop([pipeline, *clones.children], _WORKER_GRACE_SECONDS))
        self._start(pipeline, clones)

    def _start(self, *parts: Child | CloneWorker) -> None:
        self._parts += parts
        for part in parts:
            part.keep_running(time.monotonic())

    def _worker(self, queue: str, *options: str) -> Child:
        return Child(queue, partial(self._spawn, queue, ["worker", "-Q", queue, *options]), self._longest_pause)

    def _spawn(self, queue: str, arguments: list[str]) -> Process:
        """A fork shares the code that is loaded here, which saves both time and memory. Failing that, a new Python."""
        home = self._settings.home
        fork = partial(Fork, f"{queue}-server", home, partial(run_celery, arguments))
        return (self._gate.when_quiet(fork) if CAN_FORK else None) or subprocess.Popen(
            [sys.executable, "-P", "-m", "workers.celery", *arguments],
            cwd=home,
            env=os.environ | {"MORROW_HOME": str(home)},
            stdin=subprocess.DEVNULL,
        )
