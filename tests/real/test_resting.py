"""The clone worker of a real `morrow up` rests, wakes, and is noticed when it cannot."""

import os
from datetime import UTC, datetime, timedelta

import psutil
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


def is_resting(stack):
    return len(psutil.Process(stack.process.pid).children()) == 3  # the pipeline, Redis and the group's killer


def red_lines(stack):
    checks = requests.get(f"{stack.web_url}/health", timeout=30).json()["checks"]
    return [check["name"] for check in checks if not check["ok"]]


def test_it_rests_while_healthy_wakes_for_work_and_turns_health_red_when_it_cannot_start(tmp_path, monkeypatch):
    switch, temporary = tmp_path / "broken", tmp_path / "tmp"
    temporary.mkdir()
    (tmp_path / "sitecustomize.py").write_text(BREAKS_THE_SDK.format(switch=str(switch)))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, (str(tmp_path), os.environ.get("PYTHONPATH")))))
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
