"""The Redis that `morrow up` runs when the settings name none: durable, and reachable by the home's owner alone."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import psutil

from agent.core.clock import system_clock
from agent.core.errors import InputError, Outage
from agent.core.log import log
from agent.core.settings import Settings
from agent.runtime.locks import locked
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


class PrivateRedis:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.home.resolve() / "redis"
        self._log = self._folder / "log"
        self._address = Path(unquote(settings.redis_url.removeprefix("unix://"))).parent
        self._store = Store(settings.redis_url, system_clock, timeout=1)
        self._program = _find_program()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Two servers on one append-only file would ruin it."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._folder.chmod(0o700)
        refusal = (
            f"`morrow up` is already running on {self._folder.parent}. "
            "Stop that one first, or set redis.url to run two on one Redis."
        )
        with locked(self._folder / "lock", shared=False, refusal=refusal):
            self._end_leftover()
            self.keep_reachable()
            try:
                yield
            finally:
                if self._address != self._folder:
                    self._address.unlink(missing_ok=True)

    def keep_reachable(self) -> None:
        """A long home is reached through a short link in /tmp, which the system may clear at any time."""
        if self._address == self._folder:
            return
        with suppress(FileExistsError):
            self._address.symlink_to(self._folder)
        if self._address.lstat().st_uid != os.getuid() or self._address.resolve() != self._folder:
            raise InputError(f"{self._address} is in the way of the link to Redis. Remove it, or use a shorter home.")

    def spawn(self) -> subprocess.Popen[bytes]:
        options = [word for name, value in _OPTIONS.items() for word in (f"--{name}", value)]
        with self._log.open("wb") as output:
            return subprocess.Popen(
                [self._program, *options], cwd=self._folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def is_ready(self) -> bool:
        try:
            return not self._store.info("persistence")["loading"]
        except Outage:
            return False

    def failure(self) -> InputError:
        """Why it did not start. Its log is not quoted, for that may quote the data."""
        said = self._log.read_text(errors="replace")
        if not re.search(r"append.only|\bAOF\b", said, re.IGNORECASE):
            return InputError(f"Redis did not start. Its log is {self._log}.")
        named = [file for name in re.findall(r"appendonly\.aof[\w.]*\w", said) for file in self._folder.rglob(name)]
        return InputError(
            f"Redis cannot load {named[0] if named else self._folder}, which has been left as it is (see {self._log}). "
            f"Restore a backup, or copy it and mend it with `redis-check-aof --fix`, or move {self._folder} away: "
            "Morrow then learns from the calendar and the inbox what is finished, and repeats nothing."
        )

    def _end_leftover(self) -> None:
        """We hold the lock, so a Redis that works in this folder has lost its supervisor."""
        with suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int((self._folder / "pid").read_text()))
            if process.name().startswith(_PROGRAMS) and Path(process.cwd()) == self._folder:
                log.info("ending a Redis left by an earlier start", pid=process.pid)
                process.kill()  # all that it has answered for is on disk
                while process.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.02)


def _find_program() -> str:
    for name in _PROGRAMS:
        if program := shutil.which(name):
            return os.path.abspath(program)
    raise InputError(
        "There is no redis-server on PATH. Install it with `sudo apt install redis-server`, `sudo dnf install valkey` "
        "or `brew install redis`, or set redis.url to a Redis that you already run."
    )
