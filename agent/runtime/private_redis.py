"""The Redis that Morrow runs when the settings name none: durable, and reachable only by the home's owner.

`morrow up` claims its folder and keeps the server running. While it is stopped, commands borrow the server: the first
one starts it and the last one ends it. A command holds the claim only while it starts the server, so `morrow up` never
waits for one. It replaces the command's server, and the command carries on at the same address.
"""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import psutil

from agent.core.clock import system_clock
from agent.core.errors import InputError, Outage
from agent.core.settings import Settings
from agent.runtime.children import Process, sigint_blocked
from agent.runtime.locks import is_free, locked, use_home, wait_for_lock
from agent.store.connection import Store

_PROGRAMS = ("redis-server", "valkey-server")
_OPTIONS = {
    "port": "0",
    "unixsocket": "socket",  # relative, so that it fits however long the home's path is
    "unixsocketperm": "600",
    "pidfile": "pid",
    "appendonly": "yes",
    "appendfsync": "always",  # the record of an effect must outlive a power cut
    "save": "",
    "maxmemory-policy": "noeviction",
    "loglevel": "warning",
}
_POLL_SECONDS = 0.02
_START_SECONDS = 30


class RedisStartError(InputError):
    """The private Redis exited while it was starting."""


@contextmanager
def borrow_redis(settings: Settings) -> Iterator[None]:
    """Make the ledger reachable from a command, whether or not Morrow is running."""
    if settings.redis.url:
        yield
    else:
        with use_home(settings.home), PrivateRedis(settings).borrowed():
            yield


class PrivateRedis:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.home.resolve() / "redis"
        self._log = self._folder / "log"
        self._pid_file = self._folder / "pid"
        self._claim_lock = self._folder / "lock"
        self._borrowers_lock = self._folder / "users"  # shared by the commands that use the server
        self._turn_lock = self._folder / "turn"  # one command at a time starts or ends it
        self._address = Path(unquote(settings.redis_url.removeprefix("unix://"))).parent
        self._store = Store(settings.redis_url, system_clock, timeout=1)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """The right to start a server. Two on one append-only file would ruin it."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._folder.chmod(0o700)
        refusal = (
            f"`morrow up` is already running on {self._folder.parent}. "
            "Stop that one first, or set redis.url to run two on one Redis."
        )
        with locked(self._claim_lock, shared=False, refusal=refusal):
            self._kill_unclaimed_server()
            self.keep_reachable()
            try:
                yield
            finally:
                if self._address != self._folder:
                    self._address.unlink(missing_ok=True)

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        server, borrowing = None, ExitStack()
        try:
            with wait_for_lock(self._turn_lock):
                borrowing.enter_context(wait_for_lock(self._borrowers_lock, shared=True))
                if not self.is_ready() and is_free(self._claim_lock):
                    server = self._start_unclaimed()
                self.wait_until_ready(server)
            yield
        finally:
            with wait_for_lock(self._turn_lock):
                borrowing.close()
                if is_free(self._borrowers_lock) and is_free(self._claim_lock):
                    with suppress(InputError), self.claimed():  # claiming ends it, whichever command started it
                        pass
                    if server:
                        server.poll()

    def spawn(self) -> subprocess.Popen[bytes]:
        command = [find_redis_server(), *(word for name, value in _OPTIONS.items() for word in (f"--{name}", value))]
        with self._log.open("wb") as output, sigint_blocked():
            return subprocess.Popen(command, cwd=self._folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    def is_ready(self) -> bool:
        try:
            return not self._store.info("persistence")["loading"]
        except Outage:
            return False

    def wait_until_ready(self, server: Process | None) -> None:
        """Returns after _START_SECONDS even if it is still loading: every client copes with a Redis that is down."""
        deadline = time.monotonic() + _START_SECONDS
        while not self.is_ready() and time.monotonic() < deadline:
            if server and (server.poll() or 0) > 0:  # an end by signal is `morrow up` replacing it
                raise RedisStartError(self._why_it_exited())
            time.sleep(_POLL_SECONDS)

    def keep_reachable(self) -> None:
        """A home with a long path is reached through a short link in /tmp, which the system may clear at any time."""
        if self._address == self._folder:
            return
        with suppress(FileExistsError):
            self._address.symlink_to(self._folder)
        if self._address.lstat().st_uid != os.getuid() or self._address.resolve() != self._folder:
            raise InputError(f"{self._address} is in the way of the link to Redis. Remove it, or use a shorter home.")

    def _start_unclaimed(self) -> subprocess.Popen[bytes]:
        with self.claimed():
            self._pid_file.unlink(missing_ok=True)
            server = self.spawn()
            # Until it has written this file, `morrow up` could not find it to replace it.
            while server.poll() is None and not (self._pid_file.exists() and self._pid_file.stat().st_size):
                if self._is_disk_full():
                    server.kill()
                    server.wait()
                    raise InputError(self._why_it_exited())
                time.sleep(_POLL_SECONDS)
        self.keep_reachable()
        return server

    def _kill_unclaimed_server(self) -> None:
        with suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int(self._pid_file.read_text()))
            if process.name().startswith(_PROGRAMS) and Path(process.cwd()) == self._folder:
                process.kill()  # every write that it acknowledged is on disk
                while process.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(_POLL_SECONDS)

    def _is_disk_full(self) -> bool:
        return shutil.disk_usage(self._folder).free == 0

    def _why_it_exited(self) -> str:
        """The log is not quoted, because it may quote the data."""
        if self._is_disk_full():
            return f"Redis cannot start, because the disk of {self._folder} is full. Free some space, and try again."
        output = self._log.read_text(errors="replace")
        if not re.search(r"append.only|\bAOF\b", output, re.IGNORECASE):
            return f"Redis did not start. Its log is {self._log}."
        named = [file for name in re.findall(r"appendonly\.aof[\w.]*\w", output) for file in self._folder.rglob(name)]
        return (
            f"Redis cannot load {named[0] if named else self._folder}, which has been left as it is (see {self._log}). "
            f"Restore a backup, or copy it and repair it with `redis-check-aof --fix`, or move {self._folder} away: "
            "Morrow then learns from the calendar and the inbox what is finished, and repeats nothing."
        )


def find_redis_server() -> str:
    for name in _PROGRAMS:
        if program := shutil.which(name):
            return os.path.abspath(program)
    raise InputError(
        "There is no redis-server on PATH. Install it with `sudo apt install redis-server`, `sudo dnf install valkey` "
        "or `brew install redis`, or set redis.url to a Redis that you already run."
    )
