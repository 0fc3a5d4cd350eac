"""Check the home, start the parts in order, tend them until asked to stop, and stop them in reverse."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from agent.core.clock import system_clock
from agent.core.errors import InputError
from agent.core.files import read_text
from agent.core.home import load_settings
from agent.core.log import log, start_logging
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.google.tokens import LARGEST_FILE, SavedSignIn
from agent.runtime.children import POLL_SECONDS, Child, Process, stop
from agent.runtime.forks import Fork, can_fork
from agent.runtime.locks import locked
from agent.runtime.private_redis import PrivateRedis
from agent.runtime.process_group import own_group

WORKER_GRACE_SECONDS = 2
REDIS_GRACE_SECONDS = 3
_CELERY_PARTS = {
    "pipeline": ("worker", "-Q", "pipeline"),
    "clones": ("worker", "-Q", "clones"),
    "beat": ("beat",),
}


def run(start_web: Callable[[ExitStack], None]) -> None:
    start_logging()
    supervisor = Supervisor(load_settings(), start_web)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup is obeyed
            signal.signal(number, supervisor.ask_to_stop)
    with own_group(), ExitStack() as started:
        try:
            supervisor.start(started)
        except OSError as error:
            raise InputError(f"{error.filename or supervisor.settings.home} cannot be used: {error.strerror}") from None
        supervisor.tend()
    log.info("stopped")


class Supervisor:
    def __init__(self, settings: Settings, start_web: Callable[[ExitStack], None]) -> None:
        self.settings = settings
        self._start_web = start_web
        self._longest_pause = settings.loop.retry_seconds / 2
        self._children: list[Child] = []
        self._redis: PrivateRedis | None = None
        self._stopping = False

    def ask_to_stop(self, *_: object) -> None:
        self._stopping = True

    def start(self, started: ExitStack) -> None:
        """Each step leaves its undoing on `started`."""
        settings, home = self.settings, self.settings.home
        _check_sign_in(settings)
        restoring = f"{home} is being restored from a backup. Start Morrow when that has finished."
        started.enter_context(locked(home / ".running", shared=True, refusal=restoring))
        StateFile(home).installed(system_clock())
        if not settings.redis.url:
            self._start_redis(started)
        if can_fork():
            from workers.preload import for_every_part

            for_every_part(settings)
        if self._stopping:
            return
        parts = [Child(role, partial(self._celery, role), self._longest_pause) for role in _CELERY_PARTS]
        started.callback(stop, parts, WORKER_GRACE_SECONDS)
        self._adopt(parts)
        log.info("started", home=str(home), pid=os.getpid())
        if not settings.api_key:
            log.warning(f"ANTHROPIC_API_KEY is not set, so tasks wait. Put it in {home / '.env'} and start again.")
        self._start_web(started)

    def tend(self) -> None:
        while not self._stopping:
            for child in self._children:
                child.tend(time.monotonic())
            if self._redis:
                self._redis.keep_reachable()
            time.sleep(POLL_SECONDS)

    def _adopt(self, children: list[Child]) -> None:
        self._children += children
        for child in children:
            child.tend(time.monotonic())

    def _start_redis(self, started: ExitStack) -> None:
        redis = self._redis = PrivateRedis(self.settings)
        started.enter_context(redis.claimed())
        child = Child("redis", redis.spawn, self._longest_pause)
        started.callback(stop, [child], REDIS_GRACE_SECONDS)
        self._adopt([child])
        while not self._stopping and not redis.is_ready():
            if child.process is None or child.process.poll() is not None:
                raise redis.failure()
            time.sleep(POLL_SECONDS / 5)

    def _celery(self, role: str) -> Process:
        """The first start comes before the web app's threads, so it can fork. A later one starts afresh."""
        words = _CELERY_PARTS[role]
        if can_fork():
            from workers.celery import main

            return Fork(f"{role}-server", self.settings.home, partial(main, words))
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "workers.celery", *words],
            cwd=self.settings.home,
            env=os.environ | {"MORROW_HOME": str(self.settings.home)},
            stdin=subprocess.DEVNULL,
        )


def _check_sign_in(settings: Settings) -> None:
    """Only the file: Google being out of reach is no reason not to start."""
    file = settings.token_file
    if not file.exists():
        raise InputError(f"There is no {file}. Run `morrow auth` to sign in to Google.")
    try:
        SavedSignIn.model_validate(json.loads(read_text(file, LARGEST_FILE)))
    except (ValueError, RecursionError):
        raise InputError(
            f"{file} is damaged or holds no sign-in, and has been left as it is. Run `morrow auth`."
        ) from None
