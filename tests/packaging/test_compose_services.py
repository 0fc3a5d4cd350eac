"""docker-compose.yml's services, run as ordinary processes. Only addresses and folders are swapped."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
import requests
import yaml

from agent.core.home import load_settings
from agent.sandbox import Sandbox
from agent.wiring import Services
from tests.support.first_run import Terminal, answer_init, provider, walk_through
from tests.support.redis_server import free_port
from tests.support.waiting import wait_for

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
STARTED = [name for name, service in SERVICES.items() if "profiles" not in service]
WAITING = [name for name in STARTED if name != "redis"]
ADVICE = "docker compose run --rm morrow init"


class Compose:
    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        self.ports = {port: str(free_port()) for port in ("6379", "8765", "5555")}
        self.processes = {}

    def local(self, text):
        text = text.replace("//redis:6379", f"//127.0.0.1:{self.ports['6379']}").replace("0.0.0.0", "127.0.0.1")
        return self.ports.get(text, text)

    def environment(self, name):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        given = {key: self.local(value) for key, value in SERVICES[name].get("environment", {}).items()}
        return os.environ | {"PATH": path, "MORROW_HOME": str(self.home)} | given

    def command(self, name, *instead):
        service = SERVICES[name]
        return [self.local(word) for word in (*service.get("entrypoint", ()), *(instead or service["command"]))]

    def start(self, name):
        listening = ["--port", self.ports["6379"], "--bind", "127.0.0.1"] if name == "redis" else []
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                self.command(name) + listening,
                env=self.environment(name),
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def run(self, *words):
        command, environment = self.command("morrow", *words), self.environment("morrow")
        return subprocess.run(command, env=environment, cwd=self.folder, capture_output=True, text=True)

    def redis_is_healthy(self):
        kind, test = SERVICES["redis"]["healthcheck"]["test"]
        assert kind == "CMD-SHELL"
        test = test.replace("redis-cli", f"redis-cli -p {self.ports['6379']}")
        return subprocess.run(test, shell=True, capture_output=True).returncode == 0

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def status(self, port, path, **options):
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{self.ports[port]}{path}", timeout=30, **options).status_code

    def down(self):
        for process in self.processes.values():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture
def compose(tmp_path):
    compose = Compose(tmp_path)
    yield compose
    compose.down()


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


def test_the_services_wait_for_init_and_then_work_together(compose, sandbox, tmp_path, monkeypatch):
    assert not compose.redis_is_healthy()
    compose.start("redis")
    wait_for(compose.redis_is_healthy, "Redis's health check")
    for name in WAITING:
        compose.start(name)
    wait_for(lambda: all(ADVICE in compose.log(name) for name in WAITING), "the advice")

    made = sandbox.write_home(tmp_path / "made", loop={"tick_seconds": 1}, plan={"enabled": False}, web={"token": "t"})
    with (made / ".env").open("a") as file:
        file.write("FLOWER_BASIC_AUTH=owner:dummy-password\n")
    made.rename(compose.home)
    event = sandbox.calendar.add("Say hello", datetime.now(UTC))
    wait_for(lambda: sandbox.calendar.get(event["id"]).get("location", "").startswith("done"), "the task", 120)
    wait_for(lambda: compose.status("8765", "/health") == 200, "a green /health")

    assert wait_for(lambda: compose.status("5555", "/"), "Flower") == 401
    assert compose.status("5555", "/api/tasks", auth=("owner", "wrong")) == 401
    assert compose.status("5555", "/api/tasks", auth=("owner", "dummy-password")) == 200
    assert "Say hello" in compose.run("runs", "--json").stdout

    monkeypatch.setenv("MORROW_REDIS__URL", compose.environment("web")["MORROW_REDIS__URL"])
    store = Services(load_settings(compose.home)).store
    assert (store.info("persistence")["aof_enabled"], store.info("memory")["maxmemory_policy"]) == (1, "noeviction")
    for name in WAITING:
        assert compose.processes[name].poll() is None
        assert compose.log(name).count(ADVICE) == 1
        assert "dummy-password" not in compose.log(name)


@pytest.mark.parametrize("line", ["", "FLOWER_BASIC_AUTH=owner:", "FLOWER_BASIC_AUTH=owner:dummy,"])
def test_flower_does_not_start_without_a_whole_login(compose, sandbox, line):
    (sandbox.write_home(compose.home) / ".env").write_text(line)
    result = compose.run("flower", "--port", "5555")
    assert result.returncode == 1
    assert "FLOWER_BASIC_AUTH=name:password" in result.stderr


def test_a_wrong_setting_is_named_and_the_service_starts_when_it_is_mended(compose, sandbox):
    sandbox.write_home(compose.home, loop={"tick_second": 1})
    command = compose.command("web", "echo", "started")
    with subprocess.Popen(
        command, env=compose.environment("web"), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        said = process.stderr.readline()
        sandbox.write_home(compose.home)
        assert process.stdout.read() == "started\n"
    assert "loop.tick_seconds" in said


def test_only_the_page_and_flower_are_published_and_only_on_loopback():
    published = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert published == {"web": ["127.0.0.1:8765:8765"], "flower": ["127.0.0.1:5555:5555"]}


def test_every_service_restarts_and_has_a_bounded_log():
    for name in STARTED:
        assert SERVICES[name]["restart"] == "unless-stopped"
        assert set(SERVICES[name]["logging"]["options"]) == {"max-size", "max-file"}


def test_init_and_then_up_reach_an_answer_a_plan_and_a_reminder_with_only_a_model(compose, monkeypatch):
    monkeypatch.setenv("MORROW_LOOP__TICK_SECONDS", "1")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    compose.start("redis")
    with provider() as sandbox:
        with Terminal(compose.command("morrow", "init"), env=compose.environment("morrow")) as terminal:
            link = answer_init(terminal, sandbox)
            assert terminal.process.wait(60) == 0 and "docker compose up -d" in terminal.screen
        for name in set(WAITING) - {"flower"}:
            compose.start(name)
        assert "A reminder that fires" in walk_through(link.replace(":8765", f":{compose.ports['8765']}"), compose.home)


def test_the_home_is_a_folder_of_the_checkout_and_the_old_volume_is_still_mounted():
    image = (ROOT / "Dockerfile").read_text()
    old, new = (re.search(rf"\b{name}=(\S+)", image)[1] for name in ("MORROW_HOME", "MORROW_NEW_HOME"))
    for name in (*WAITING, "morrow"):
        assert SERVICES[name]["volumes"] == [f"./data:{new}", f"home:{old}"]
    assert (ROOT / "data").is_dir()  # or Docker would make it, for root


def test_building_the_started_services_also_rebuilds_the_one_for_commands():
    assert SERVICES["morrow"]["image"] in {SERVICES[name].get("image") for name in STARTED if "build" in SERVICES[name]}
