"""The peers as contenders: each one's gateway, with jobs put in through its own scheduler's functions.

Left alone, hermes-agent fetches a model catalogue, downloads a command scanner and installs packages on demand; its
settings here turn those off. nanobot looks for updates only when asked, and fetches a tokenizer's table, for which it
has no setting. Both are given a proxy that refuses everything, in a namespace that holds only loopback.
"""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import psutil

from benchmarks.bench.completions import MODEL, Completions
from benchmarks.bench.model import Model
from tests.support.redis_server import free_port
from tests.support.stack import is_alive
from tests.support.waiting import wait_for

_TOOLS = Path(__file__).resolve().parents[2] / ".tools"
_KEY = "dummy-key"


class Peer:
    package = version = name = ""
    command = ()
    shell_tool = ""
    adding = ""  # Python that reads jobs from its input and schedules them

    @classmethod
    def environment_folder(cls):
        return _TOOLS / f"{cls.package}-{cls.version}"

    @classmethod
    def install(cls):
        folder = cls.environment_folder()
        if not (folder / ".installed").exists():
            print(f"Installing {cls.name} into {folder} (only the first time)...", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            pip = [folder / "bin/python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*pip, "install", f"{cls.package}=={cls.version}"], check=True)
            (folder / ".installed").touch()

    def __init__(self, folder, tick):
        self.tick, self.model, self.home = tick, Model(), folder
        self._api = Completions(self.model, self._effect)
        self._process = None
        self._log = folder / "output.log"
        self._bin = self.environment_folder() / "bin"
        self._environment = {
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "PATH": f"{self._bin}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
            "http_proxy": self._api.url,
            "https_proxy": self._api.url,
            "no_proxy": "127.0.0.1,localhost",
        }
        self._log.touch()
        self.configure(f"{self._api.url}/v1")

    def _write(self, name, settings):
        (self.home / name).parent.mkdir()
        (self.home / name).write_text(json.dumps(settings))

    def _effect(self, job):
        return self.shell_tool, {"command": f"echo {job.name} >> {shlex.quote(str(self.home / 'marks'))}"}

    def schedule(self, jobs):
        self.model.jobs |= {job.name: job for job in jobs}
        listed = json.dumps([asdict(job) | {"prompt": job.prompt} for job in jobs])
        with self._log.open("ab") as log:
            subprocess.run(
                [self._bin / "python", "-c", self.adding],
                input=listed.encode(),
                env=self._environment,
                cwd=self.home,
                stdout=log,
                stderr=log,
                check=True,
            )

    def start(self):
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self.command,
                env=self._environment,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )

    def kill(self):
        if self._process and self._process.returncode is None:
            processes = self.processes()
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._process.wait()
            wait_for(lambda: not any(map(is_alive, processes)), "the killed processes to end")

    def close(self):
        self.kill()
        self._api.stop()

    def processes(self):
        try:
            gateway = psutil.Process(self._process.pid)
            return [gateway, *gateway.children(recursive=True)]
        except psutil.NoSuchProcess:
            return []

    def effects(self, job):
        marks = self.home / "marks"
        return marks.read_text().split().count(job.name) if marks.exists() else 0

    def is_finished(self, job):
        return job.name in self.model.closed

    def google_calls(self, since, until):
        return None

    @property
    def output(self):
        return self._log.read_text(errors="replace")


class Nanobot(Peer):
    package, version = "nanobot-ai", "0.3.5"
    name = f"{package} {version}"
    command = ("nanobot", "gateway")
    shell_tool = "exec"
    # What its cron tool does for a one-time job. Each has a chat of its own, so none waits for another's chat.
    adding = """
import json, sys
from pathlib import Path
from nanobot.cron.service import CronService
from nanobot.cron.types import CronSchedule

cron = CronService(Path.home() / ".nanobot/workspace/cron/jobs.json")
for job in json.load(sys.stdin):
    cron.add_job(
        job["name"], CronSchedule(kind="at", at_ms=round(1000 * job["due"])), job["prompt"], delete_after_run=True,
        session_key="websocket:" + job["name"], origin_channel="websocket", origin_chat_id=job["name"],
    )
"""

    def configure(self, url):
        self._port = free_port()
        settings = {
            "agents": {"defaults": {"model": MODEL, "provider": "custom"}},
            "providers": {"custom": {"apiKey": _KEY, "apiBase": url}},
            "gateway": {"port": self._port},
            "channels": {"websocket": {"port": free_port()}},
        }
        self._write(".nanobot/config.json", settings)

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


class Hermes(Peer):
    package, version = "hermes-agent", "0.19.0"
    name = f"{package} {version}"
    command = ("hermes", "gateway", "run")
    shell_tool = "terminal"
    # What `hermes cron create TIME PROMPT` does.
    adding = """
import json, sys
from datetime import UTC, datetime
from cron.jobs import create_job

for job in json.load(sys.stdin):
    create_job(job["prompt"], datetime.fromtimestamp(job["due"], UTC).isoformat(), name=job["name"])
"""

    def __init__(self, folder, tick):
        super().__init__(folder, 60)  # it has no setting for its tick

    def configure(self, url):
        model = {"provider": "custom", "default": MODEL, "base_url": url, "api_key": _KEY, "context_length": 200_000}
        settings = {
            "model": model,
            "model_catalog": {"enabled": False},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        }
        self._write(".hermes/config.yaml", settings)

    def is_ready(self):
        return (self.home / ".hermes/cron/ticker_heartbeat").exists()


PEERS = (Nanobot, Hermes)
