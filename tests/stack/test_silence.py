"""Real processes fall silent, and the owner hears."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import requests

from agent.sandbox import Sandbox
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack
from tests.support.waiting import wait_for

TOLD_AND_RECOVERED = ["Morrow needs you", "Morrow has recovered"]


def route(sandbox, name):
    return f"{sandbox.url}/hooks/{name}".replace("http", "json")


def alerts(sandbox, name):
    return [json.loads(hook.body)["title"] for hook in sandbox.hooks if hook.path == f"/hooks/{name}"]


def health(stack):
    with suppress(requests.ConnectionError):
        return requests.get(f"{stack.web_url}/health", timeout=10)


def test_each_silence_turns_health_red_stops_the_heartbeat_and_is_told_once(tmp_path):
    redis = RedisServer(tmp_path, durable=True).start()
    try:
        with Sandbox() as sandbox:
            routes = {"alerts": {"urls": [route(sandbox, "alert")]}, "heartbeat": {"url": f"{sandbox.url}/hooks/ping"}}
            with Stack(tmp_path / "home", sandbox, redis, **routes) as stack:
                wait_for(lambda: any(hook.path == "/hooks/ping" for hook in sandbox.hooks), "a heartbeat")

                def freezing(role):
                    pid = stack.pid_of(role)
                    return lambda: os.kill(pid, signal.SIGSTOP), lambda: os.kill(pid, signal.SIGCONT)

                for line, (begin, end) in {
                    "tick": freezing("pipeline"),
                    "clones": freezing("clones"),
                    "redis": (redis.kill, redis.start),
                }.items():
                    go_through(stack, line, begin, end)
    finally:
        redis.kill()


def go_through(stack, line, begin, end):
    sandbox = stack.sandbox
    sandbox.hooks.clear()
    begin()
    wait_for(lambda: alerts(sandbox, "alert"), f"an alert about {line}")
    answer = health(stack)
    assert answer.status_code == 503
    assert line in [check["name"] for check in answer.json()["checks"] if not check["ok"]]
    # Health was red for five seconds before the alert, and no ping fell in the last three of them.
    pings = [hook.time for hook in sandbox.hooks if hook.path == "/hooks/ping"]
    assert all((sandbox.hooks[-1].time - ping).total_seconds() > 3 for ping in pings)
    end()
    wait_for(lambda: len(alerts(sandbox, "alert")) > 1, f"the recovery of {line}")
    assert alerts(sandbox, "alert") == TOLD_AND_RECOVERED


def test_the_watchdog_tells_of_a_whole_stack_that_is_gone(tmp_path):
    with Stack(tmp_path / "home") as stack:
        wait_for(lambda: health(stack), "health")
        options = ["--url", f"{stack.web_url}/health", "--alert", route(stack.sandbox, "dog"), "--every", "0.2"]
        nowhere = os.environ | {"MORROW_HOME": str(tmp_path / "no-home")}
        watchdog = subprocess.Popen([sys.executable, "-m", "agent", "watchdog", *options, "--grace", "3"], env=nowhere)
        try:
            wait_for(lambda: stack.services.vitals.last_success("watched"), "the watchdog's first look")
            stack.kill()
            wait_for(lambda: alerts(stack.sandbox, "dog"), "an alert")
            assert stack.morrow("status", "--json").returncode == 1
            stack.start()
            wait_for(lambda: len(alerts(stack.sandbox, "dog")) > 1, "the recovery")
            assert alerts(stack.sandbox, "dog") == TOLD_AND_RECOVERED
        finally:
            watchdog.terminate()
            assert watchdog.wait(30) == 0
