"""Serve the home's private ledger for as long as commands need it, while `morrow up` is not running.

The claim on the folder is given up as soon as the server has started. So a starting `morrow up` never waits for a
command: it ends this server as a leftover, and the command goes on with the new one, at the same address.
"""

from __future__ import annotations

import fcntl
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agent.core.errors import InputError, Outage

if TYPE_CHECKING:
    from subprocess import Popen

    from agent.core.settings import Settings

_POLL_SECONDS = 0.02
_START_SECONDS = 30


@contextmanager
def borrowed(settings: Settings) -> Iterator[None]:
    from agent.runtime.locks import locked
    from agent.runtime.private_redis import PrivateRedis

    folder, server = settings.home / "redis", None
    restoring = f"{settings.home} is being restored from a backup. Try again when that has finished."
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(settings.home / ".running", shared=True, refusal=restoring))
            folder.mkdir(mode=0o700, exist_ok=True)
            users = stack.enter_context((folder / "users").open("a"))
        except OSError as error:
            raise InputError(f"{error.filename} cannot be used: {error.strerror}") from None
        try:
            with _turn(folder):
                fcntl.flock(users, fcntl.LOCK_SH)
                if not _answers(settings) and _is_free(folder / "lock"):
                    server = _start(settings, folder)
                _await(settings, server)
            yield
        finally:
            with _turn(folder):
                users.close()
                if _is_free(folder / "users") and _is_free(folder / "lock"):
                    # The last one out ends it, whichever command started it: claiming does that.
                    with suppress(InputError), PrivateRedis(settings).claimed():
                        pass
                    if server:
                        server.poll()


def _start(settings: Settings, folder: Path) -> Popen[bytes]:
    from agent.runtime.private_redis import PrivateRedis

    redis, pid = PrivateRedis(settings), folder / "pid"
    with redis.claimed():
        pid.unlink(missing_ok=True)
        server = redis.spawn()
        # Until it has written this file, `morrow up` could not find it to end it.
        while server.poll() is None and not (pid.exists() and pid.stat().st_size):
            time.sleep(_POLL_SECONDS)
    redis.keep_reachable()
    return server


def _await(settings: Settings, server: Popen[bytes] | None) -> None:
    from agent.runtime.private_redis import PrivateRedis

    deadline = time.monotonic() + _START_SECONDS
    while not _answers(settings) and time.monotonic() < deadline:
        if server and (server.poll() or 0) > 0:  # a signal would have come from `morrow up`
            raise PrivateRedis(settings).failure()
        time.sleep(_POLL_SECONDS)


def _answers(settings: Settings) -> bool:
    from agent.core.clock import system_clock
    from agent.store.connection import Store

    try:
        return not Store(settings.redis_url, system_clock).info("persistence")["loading"]
    except Outage:
        return False


@contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """One command at a time starts or ends the server."""
    with (folder / "turn").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _is_free(lock: Path) -> bool:
    with lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True
