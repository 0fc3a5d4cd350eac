import json
import logging
import os
import subprocess
import sys

import pytest
from kombu import Connection
from structlog.testing import capture_logs

from agent.core.home import load_settings
from agent.pipeline.steps import STEP_LIMIT
from agent.runs.execute import hard_limit
from agent.sandbox import Sandbox
from workers.broker import broker_url
from workers.logs import Relay

# Runs the real command line as far as the fork, and reports how things stand there.
AT_THE_FORK = """
import gc, json, sys
from celery.__main__ import main
from celery.apps.beat import Beat
from celery.apps.worker import Worker

def report(program):
    print(json.dumps({
        "slots": getattr(program, "concurrency", None),
        "limits": {name: task.time_limit for name, task in program.app.tasks.items() if name.startswith("morrow.")},
        "loaded": sorted({"anthropic", "googleapiclient", "mcp"} & sys.modules.keys()),
        "frozen": gc.get_freeze_count() > 0,
        "entries": sorted(entry["task"] for entry in program.app.conf.beat_schedule.values()),
    }))
    sys.exit()

Worker.start = Beat.run = report
main()
"""


@pytest.fixture
def home(tmp_path):
    return Sandbox(port=9).write_home(tmp_path / "home", clones={"slots": 7, "max_seconds": 99})


def at_the_fork(home, *words):
    command = [sys.executable, "-c", AT_THE_FORK, "-A", "workers", *words]
    environment = os.environ | {"MORROW_HOME": str(home), "PYTHONDONTWRITEBYTECODE": ""}
    result = subprocess.run(command, env=environment, cwd="/", capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "failed" not in result.stderr
    return json.loads(result.stdout)


def test_a_pipeline_worker_has_every_step_with_a_limit_and_no_model(home):
    worker = at_the_fork(home, "worker", "-Q", "pipeline", "-c", "2")
    assert (worker["slots"], worker["loaded"], worker["frozen"]) == (2, ["googleapiclient"], True)
    assert {
        worker["limits"][f"morrow.{name}"]
        for name in ("calendar", "inbox", "chain", "phone", "settle", "post", "audit")
    } == {STEP_LIMIT.total_seconds()}
    assert all(worker["limits"].values())
    assert json.loads((home / "state.json").read_text())["installed"]


def test_a_clone_worker_takes_its_slots_and_its_limit_from_the_settings(home):
    worker = at_the_fork(home, "worker", "-Q", "clones")
    assert (worker["slots"], worker["loaded"]) == (7, ["anthropic", "googleapiclient"])
    assert worker["limits"]["morrow.clone"] == hard_limit(load_settings(home)).total_seconds()


def test_beat_has_two_entries_and_loads_no_sdk(home):
    beat = at_the_fork(home, "beat")
    assert (beat["entries"], beat["loaded"]) == (["morrow.chain", "morrow.tick"], [])


def test_the_broker_is_the_database_that_the_url_names():
    connection = Connection(broker_url("redis://:p%40ss@127.0.0.1:7000?db=3"))
    assert (connection.password, connection.port, connection.virtual_host) == ("p@ss", 7000, "3")
    assert broker_url("unix:///run/redis.sock?db=3") == "redis+socket:///run/redis.sock?virtual_host=3"


@pytest.mark.parametrize(("query", "checked"), [("", True), ("?ssl_cert_reqs=none", False)])
def test_a_tls_certificate_is_checked_unless_the_url_says_otherwise(query, checked):
    assert bool(Connection(broker_url(f"rediss://127.0.0.1/0{query}")).ssl["ssl_cert_reqs"]) is checked


def test_another_librarys_warning_loses_its_text_and_a_repeated_warning_is_said_once():
    relay = Relay()
    with capture_logs() as lines:
        relay.emit(logging.LogRecord("pypdf", logging.WARNING, "reader.py", 7, "Bad object: my salary", (), None))
        for _ in range(3):
            relay.emit(logging.LogRecord("celery.worker", logging.ERROR, "consumer.py", 9, "No Redis", (), None))
    assert [line["event"] for line in lines] == ["a library reported trouble at reader.py:7", "No Redis"]
