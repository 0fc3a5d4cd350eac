"""What a real `morrow up` does about a clone worker with no work, one that cannot start, and a step that hangs."""

import base64
import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import redis
import requests

from tests.support.stack import Stack
from tests.support.waiting import wait_for

BREAKS_THE_SDK = """
import os, sys

class Broken:
    def find_spec(name, path, target=None):
        if name == "agent.models.anthropic.provider" and os.path.exists({switch!r}):
            raise ImportError("the SDK is damaged")

sys.meta_path.insert(0, Broken)
"""
HANGS_ONCE = """
import datetime, os, threading
import agent.pipeline.steps as steps
from agent.pipeline.chain import ChainSense

def sense_or_hang(self):
    if os.path.exists({switch!r}):
        os.remove({switch!r})
        threading.Event().wait()

steps.STEP_LIMIT, ChainSense.sense = datetime.timedelta(seconds=10), sense_or_hang
"""


def run_in_every_python(code, folder, monkeypatch):
    (folder / "sitecustomize.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join((str(folder), str(Path(__file__).parents[2]))))


def is_resting(stack):
    return len(psutil.Process(stack.process.pid).children()) == 3  # the pipeline, Redis and the group's killer


def red_lines(stack):
    checks = requests.get(f"{stack.web_url}/health", timeout=30).json()["checks"]
    return [check["name"] for check in checks if not check["ok"]]


def test_it_rests_while_healthy_wakes_for_work_and_turns_health_red_when_it_cannot_start(tmp_path, monkeypatch):
    switch, temporary = tmp_path / "broken", tmp_path / "tmp"
    temporary.mkdir()
    run_in_every_python(BREAKS_THE_SDK.format(switch=str(switch)), tmp_path, monkeypatch)
    monkeypatch.setenv("TMPDIR", str(temporary))
    with Stack(tmp_path / "home", clones={"idle_seconds": 1}) as stack:
        wait_for(lambda: is_resting(stack), "the clone worker to rest")
        last_work = stack.services.vitals.last_success("clones")
        wait_for(lambda: datetime.now(UTC) - last_work > timedelta(seconds=5), "longer than health allows")
        wait_for(lambda: red_lines(stack) == [], "green health")
        assert is_resting(stack) and stack.services.vitals.last_success("clones") == last_work

        switch.touch()
        stack.task("Think")
        wait_for(lambda: "clones" in red_lines(stack) and "the SDK is damaged" in stack.output, "red health")
        switch.unlink()
        wait_for(lambda: stack.outcomes() == ["done"] and red_lines(stack) == [], "the task")
        assert stack.runs()[0].attempts == 1

        wait_for(lambda: is_resting(stack), "it to rest again")
        assert stack.celery("call", "morrow.pulse").returncode == 0
        assert stack.pid_of("clones")
        stack.kill()
        assert "Warm shutdown" not in stack.output and list(temporary.iterdir()) == []


def test_flower_hears_of_the_run_that_wakes_the_clone_worker(tmp_path):
    """Flower asks for task events every five seconds, which is too late for a worker that has just started."""
    with (
        Stack(tmp_path / "home", clones={"idle_seconds": 1}) as stack,
        redis.Redis.from_url(stack.settings.redis_url).pubsub(ignore_subscribe_messages=True) as events,
    ):
        wait_for(lambda: is_resting(stack), "the clone worker to rest")
        events.psubscribe("*celeryev/task*")
        stack.task("Ring the notary")
        wait_for(lambda: stack.outcomes() == ["done"] and is_resting(stack), "the task, and the next rest")
        events.get_message(timeout=1)  # that it has subscribed
        heard = b"".join(base64.b64decode(json.loads(each["data"])["body"]) for each in iter(events.get_message, None))
        assert b"morrow.clone" in heard and b"notary" not in heard


def test_a_step_that_hangs_turns_health_red_and_the_pipeline_is_started_again(tmp_path, monkeypatch):
    switch = tmp_path / "hang"
    run_in_every_python(HANGS_ONCE.format(switch=str(switch)), tmp_path, monkeypatch)
    with Stack(tmp_path / "home") as stack:
        wait_for(lambda: red_lines(stack) == [], "green health")
        first = stack.pid_of("pipeline")
        switch.touch()
        wait_for(lambda: "chain" in red_lines(stack), "red health")
        wait_for(lambda: stack.pid_of("pipeline") != first and red_lines(stack) == [], "a new pipeline")
        assert "sense_or_hang" in stack.output
