"""Memory at rest after busy use, and at its peak. The tick is short here, which changes no size."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial

import psutil
import requests

from agent.core.run import CLONE_LANES
from agent.sandbox import call
from benchmarks.bench.installs import installed, now, unique
from benchmarks.bench.trials import memory_mib
from benchmarks.rig import own_redis
from tests.support.redis_server import free_port
from tests.support.waiting import wait_for

TASKS, MESSAGES = 3, 2  # in a burst
_SETTINGS = {"loop": {"tick_seconds": 2, "lease_seconds": 45}, "clones": {"idle_seconds": 10}}
_TRIM_SECONDS = 11  # freed memory goes back to the system every five ticks


def _row(measure, mib, most=None):
    return measure, f"{mib:.0f} MiB", f"{most} MiB" if most else "", most and mib <= most


def _keep_busy(install, bursts):
    """Each run writes a note and a memory, and answers. The page is open meanwhile."""

    def model(request):
        time.sleep(0.2)  # so that runs overlap
        note = call("write_note", path=f"notes/{unique('note')}.md", text="Seen.")
        return (note, call("remember", text=f"The code is {unique('code')}."), "**Done.**")[min(request.turn, 2)]

    install.sandbox.claude.script = model
    for number in range(1, bursts + 1):
        for _ in range(TASKS):
            install.add_task(unique("Task"), now())
        for _ in range(MESSAGES):
            install.write(unique("Question"))
        install.http("GET", "/")
        expected = ["done"] * number * (TASKS + MESSAGES)
        wait_for(lambda expected=expected: time.sleep(0.3) or install.stack.outcomes() == expected, "the burst", 180)
    install.http("GET", "/health")


def _at_rest(install):
    install.wait_until_resting()
    time.sleep(_TRIM_SECONDS)
    return memory_mib(install.stack)


def _with_four_runs(install):
    """Two tasks, a message and a plan, which is how four slots fill. Each is held in its second model call."""
    services, release, held = install.stack.services, threading.Event(), []

    def model(request):
        if not request.turn:
            return call("list_events", start=now().isoformat(), end=now().replace(hour=23, minute=59).isoformat())
        held.append(request)
        release.wait(180)
        return "Done."

    install.sandbox.claude.script = model
    for _ in range(2):
        install.add_task(unique("Task"), now())
    install.write(unique("Question"))
    services.plans.request()
    try:
        wait_for(lambda: len(held) >= 4, "four runs at once", 120)
        assert sum(lease.lane in CLONE_LANES for lease in services.leases.live().values()) == 4
        return memory_mib(install.stack)
    finally:
        release.set()


def rest(kind, words, most, options):
    with installed(kind, **_SETTINGS) as install:
        _keep_busy(install, options.bursts)
        busy = memory_mib(install.stack)
        peak, runs = max(busy, _with_four_runs(install)), options.bursts * (TASKS + MESSAGES) + 4
        return [
            _row(f"At rest after {runs} runs, {words}", _at_rest(install), most),
            _row(f"Peak with four runs at once, {words}", peak, 350),
        ]


def compose(options):
    """Its services as ordinary processes: Redis, `morrow up` and Flower."""
    with own_redis() as redis, installed("google", redis=redis, **_SETTINGS) as install:
        port, environment = free_port(), install.stack.environment | {"FLOWER_BASIC_AUTH": "owner:dummy"}
        command = [sys.executable, "-m", "agent", "flower", "--port", str(port)]
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as flower:
            try:
                wait_for(partial(_answers, port), "Flower")
                _keep_busy(install, options.bursts)
                without = _at_rest(install) + _pss_mib(redis.process)
                total = without + _pss_mib(flower)
            finally:
                flower.kill()
    return [_row("Compose at rest, apart from Flower", without, 150), _row("The same with Flower", total)]


def _answers(port):
    with suppress(requests.ConnectionError):
        return requests.get(f"http://127.0.0.1:{port}/", timeout=30).status_code


def _pss_mib(process):
    return psutil.Process(process.pid).memory_full_info().pss / 2**20


ROWS = {
    "memory-google": partial(rest, "google", "on Google", 150),
    "memory-open": partial(rest, "open", "on CalDAV and IMAP", 150),
    "memory-built-in": partial(rest, "built-in", "on the built-in calendar and Telegram", 180),
    "memory-compose": compose,
}
