"""A real `morrow up` on the sandbox: real processes, real Redis, the real clock."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import NamedTemporaryFile

import psutil

from agent.core.errors import Outage
from agent.core.home import load_settings
from agent.sandbox import Sandbox
from agent.wiring import Services
from tests.support.redis_server import free_port
from tests.support.waiting import wait_for


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Stack:
    """`with Stack(home) as stack:` starts it and waits until it works. Each keyword is a section of the settings.

    `redis` is a RedisServer or a URL; with none, `morrow up` starts its private one. A sandbox that is passed in is
    the caller's to stop. To prepare before the first start, use `with Stack(home, started=False)`.
    """

    def __init__(self, home, sandbox=None, redis=None, started=True, **sections):
        self.home = Path(home)
        self._owns_sandbox, self._started = sandbox is None, started
        self.sandbox = (sandbox or Sandbox()).start()
        self.process = None
        self.sections = {
            "loop": {"tick_seconds": 1, "lease_seconds": 5, "retry_seconds": 2},
            "plan": {"enabled": False},
            "web": {"port": free_port()},
            "redis": {"url": getattr(redis, "url", redis)} if redis else {},
        }
        self.configure(**sections)
        with NamedTemporaryFile(dir=self.home.parent, prefix="up-", suffix=".log", delete=False) as file:
            self.output_file = Path(file.name)

    def configure(self, **sections):
        """Merge settings over those so far. They count from the next start."""
        for name, values in sections.items():
            self.sections[name] = self.sections.get(name, {}) | values
        self.sandbox.write_home(self.home, **self.sections)
        self.settings = load_settings(self.home)
        self.services = Services(self.settings)
        self.web_url = f"http://127.0.0.1:{self.settings.web.port}"

    def __enter__(self):
        try:
            return self.start() if self._started else self
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *exception):
        self.kill()
        if self._owns_sandbox:
            self.sandbox.stop()
        if self.settings.redis_url.startswith("unix:///tmp/morrow-"):  # a killed `up` leaves a long home's link
            with suppress(OSError):
                Path(self.settings.redis_url.removeprefix("unix://")).parent.unlink()
        print(f"--- morrow up in {self.home} ---\n{self.output}")  # pytest shows it if the test fails

    @property
    def environment(self):
        # With no bytecode kept, every process of every start would compile the SDKs anew.
        return os.environ | {"MORROW_HOME": str(self.home), "PYTHONDONTWRITEBYTECODE": ""}

    @property
    def output(self):
        return self.output_file.read_text(errors="replace")

    def start(self, wait=True):
        self._readies = self.output.count("worker ready")
        with self.output_file.open("ab") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "agent", "up"],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )
        # If the tests themselves are killed, this pipe closes and the stack goes with them.
        watch = f"read finished || kill -s KILL -- -{self.process.pid}"
        self._tether = subprocess.Popen(["/bin/sh", "-c", watch], stdin=subprocess.PIPE, start_new_session=True)
        return self.ready() if wait else self

    def ready(self, timeout=120):
        """Wait until both of its workers are up, and a tick and a clone worker have finished work from now on."""
        since = datetime.now(UTC)

        def working():
            assert self.process.poll() is None, f"morrow up ended with {self.process.returncode}:\n{self.output}"
            with suppress(Outage):
                times = [self.services.vitals.last_available(name) for name in ("tick", "clones")]
                return self.output.count("worker ready") >= self._readies + 2 and all(t and t >= since for t in times)

        # At a slow tick, the one that a worker sends on starting may have come already.
        if self.settings.loop.tick_seconds > 5:
            since = datetime.fromtimestamp(psutil.Process(self.process.pid).create_time() - 1, UTC)
        wait_for(working, "morrow up to start working", timeout)
        return self

    def stop(self, number=signal.SIGTERM):
        """Signal the supervisor alone, and return its exit status."""
        self.process.send_signal(number)
        status = self.process.wait(60)
        self._untether()
        return status

    def _untether(self):
        if tether := self.__dict__.pop("_tether", None):
            tether.communicate(b"\n")

    def kill(self):
        """kill -9 of the whole group. Safe to call from a sandbox fault."""
        if self.process and self.process.returncode is None:
            processes = self.processes()
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            for process in processes:  # a `run:` command has a group of its own
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            wait_for(lambda: not any(map(is_alive, processes)), "the killed processes to end")
        self._untether()

    def processes(self):
        """The supervisor and all that descends from it."""
        try:
            supervisor = psutil.Process(self.process.pid)
            return [supervisor, *supervisor.children(recursive=True)]
        except psutil.NoSuchProcess:
            return []

    def pid_of(self, role):
        """Of "pipeline" (which holds beat), "clones" or "redis". Waits for one that is being restarted."""

        def find():
            for child in psutil.Process(self.process.pid).children():
                with suppress(psutil.Error):
                    if is_alive(child) and (role in child.cmdline() or child.name() == f"{role}-server"):
                        return child.pid

        return wait_for(find, f"a {role} process")

    def children_of(self, role):
        """The pids of a worker's pool."""
        return [child.pid for child in psutil.Process(self.pid_of(role)).children() if is_alive(child)]

    def morrow(self, *arguments, **options):
        return self._run("agent", *arguments, **options)

    def celery(self, *arguments, **options):
        return self._run("celery", "-A", "workers", *arguments, **options)

    def _run(self, *words, **options):
        defaults = {"env": self.environment, "cwd": self.home.parent, "timeout": 120}
        command = [sys.executable, "-m", *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, **defaults | options)

    def task(self, title, description="", **extra):
        """An owner's event that is due now."""
        return self.sandbox.calendar.add(title, datetime.now(UTC).replace(microsecond=0), description, **extra)

    def runs(self, prefix=""):
        """Empty while Redis is down, so that it can be waited on."""
        ledger = self.services.ledger
        try:
            runs = {run.id: run for run in (*ledger.owed(), *ledger.ended()) if run.id.startswith(prefix)}
        except Outage:
            return []
        return sorted(runs.values(), key=lambda run: (run.opened, run.due, run.id))

    def outcomes(self, prefix=""):
        return [run.outcome for run in self.runs(prefix)]
