"""The real stack in a temporary home, pointed at the sandbox. All of it is removed afterwards."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from fakeredis import TcpFakeServer

from agent.admin.demo import script
from agent.core.clock import system_clock
from agent.core.errors import InputError, Outage
from agent.core.files import write_text
from agent.core.home import load_settings
from agent.core.settings.providers import is_provider_variable
from agent.sandbox import Sandbox
from agent.wiring import Services

T = TypeVar("T")

BUDGET_USD = 2
_START_SECONDS, _STOP_SECONDS, _POLL_SECONDS = 90, 15, 0.1
_MOST_OUTAGES = 3
_PERMANENT_WAITS = ("refused: ", "cap is reached")
_LOG_LINES_SHOWN = 15


@dataclass(frozen=True)
class RealModel:
    key: str
    base_url: str


@dataclass
class DemoStack:
    sandbox: Sandbox
    services: Services
    process: subprocess.Popen[bytes]
    log: Path

    def wait(self, condition: Callable[[], T | None], what: str, seconds: float) -> T:
        """The condition's first true value. Raises InputError as soon as it is clear that there will be none."""
        deadline = time.monotonic() + seconds
        while True:
            with suppress(Outage):
                if value := condition():
                    return value
                self._check_nothing_is_stuck()
            if self.process.poll() is not None or time.monotonic() > deadline:
                tail = self.log.read_text(errors="replace").splitlines()[-_LOG_LINES_SHOWN:]
                raise InputError("\n".join((f"The demo gave up waiting for {what}. Morrow's log ends:", *tail)))
            time.sleep(_POLL_SECONDS)

    def _check_nothing_is_stuck(self) -> None:
        for run in self.services.ledger.owed():
            if run.setbacks >= _MOST_OUTAGES or any(words in run.waiting for words in _PERMANENT_WAITS):
                raise InputError(f"The demo cannot go on: {run.waiting}")


def has_redis() -> bool:
    return any(map(shutil.which, ("redis-server", "valkey-server")))


def _clear_user_environment() -> None:
    for name in list(os.environ):
        if is_provider_variable(name) or name.upper().startswith(("MORROW_", "CELERY_")):
            del os.environ[name]
    direct = ",".join(filter(None, (os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1")))
    os.environ.update(no_proxy=direct, NO_PROXY=direct)


def add_sample_data(sandbox: Sandbox, home: Path) -> None:
    for path, text in script.NOTES.items():
        write_text(home / "vault" / path, text)
    sandbox.pages[script.RACE_PAGE] = script.OPEN
    sandbox.claude.script = script.respond


@contextmanager
def start_stack(model: RealModel | None = None) -> Iterator[DemoStack]:
    _clear_user_environment()
    with ExitStack() as cleanup:
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="morrow-demo-")))
        sandbox = cleanup.enter_context(Sandbox())
        sections = script.settings_at(system_clock())
        sections["web"] = {"port": _free_port(), "token": secrets.token_urlsafe(16)}
        sections["budget"] = {"daily_usd": BUDGET_USD, "monthly_usd": BUDGET_USD}
        if not has_redis():
            sections["redis"] = {"url": cleanup.enter_context(_embedded_redis())}
        environment = os.environ | {"MORROW_HOME": str(home)}
        if model:
            sections["model"] = {"base_url": model.base_url}
            environment["ANTHROPIC_API_KEY"] = model.key
        sandbox.write_home(home, **sections)
        add_sample_data(sandbox, home)
        services, log = Services(load_settings(home)), home / "demo.log"
        stack = DemoStack(sandbox, services, cleanup.enter_context(_morrow_up(environment, log)), log)
        stack.wait(lambda: _is_up(services), "Morrow to start", _START_SECONDS)
        yield stack


def _is_up(services: Services) -> bool:
    with socket.socket() as probe:
        serving = probe.connect_ex(("127.0.0.1", services.settings.web.port)) == 0
    return serving and any(run.attempts for run in (*services.ledger.owed(), *services.ledger.ended()))


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def _embedded_redis() -> Iterator[str]:
    class Server(TcpFakeServer):
        request_queue_size = 128

        def get_request(self) -> tuple[socket.socket, object]:
            connection, address = super().get_request()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each transaction waits 40 ms
            return connection, address

        def handle_error(self, request: object, client_address: object) -> None:
            """A client that goes away mid-answer is expected."""

    with Server(("127.0.0.1", 0)) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"redis://127.0.0.1:{server.server_address[1]}/0"
        finally:
            server.shutdown()


@contextmanager
def _morrow_up(environment: dict[str, str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "agent", "up"],
            cwd=log.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        try:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
