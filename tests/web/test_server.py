import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from agent.core.login_link import page_address
from agent.web.access import FREE_FAILURES, MOST_DELAYED, Throttle
from agent.web.app import MOST_AT_ONCE, THREADS
from agent.web.server import CannotListen, start
from tests.support.waiting import wait_for


def test_health_is_answered_while_every_page_is_stuck_and_stopping_frees_the_port(world):
    stuck, release = [], threading.Event()

    def hang(limit, skip):
        stuck.append(limit)
        release.wait(60)
        return []

    world.services.ledger.ended = hang
    stop, url = start(world.services), page_address(world.settings.web)
    owner = {"Authorization": "Bearer web-token"}
    with ThreadPoolExecutor(THREADS) as pool:
        try:
            pages = [pool.submit(requests.get, f"{url}/runs", headers=owner, timeout=60) for _ in range(THREADS)]
            wait_for(lambda: len(stuck) + sum(page.done() for page in pages) == THREADS, "the pages to stick")
            assert "checks" in requests.get(f"{url}/health", timeout=30).json()
        finally:
            release.set()
    statuses = sorted(page.result().status_code for page in pages)
    assert statuses == [200] * MOST_AT_ONCE + [503] * (THREADS - MOST_AT_ONCE)
    assert requests.post(f"{url}/phone", data=b"x" * 2_000_000, timeout=30).status_code == 413
    stop()
    wait_for(lambda: "web" not in [thread.name for thread in threading.enumerate()], "the server to end")
    socket.create_server(("127.0.0.1", world.settings.web.port)).close()


def test_slowed_failures_hold_only_a_few_threads():
    asleep, release = [], threading.Event()
    throttle = Throttle(lambda delay: (asleep.append(delay), release.wait(60)))
    with ThreadPoolExecutor(THREADS) as pool:
        failures = [pool.submit(throttle.failed, 0) for _ in range(FREE_FAILURES + THREADS)]
        wait_for(lambda: len(asleep) + sum(each.done() for each in failures) == len(failures))
        held = len(asleep)
        release.set()
    assert held == MOST_DELAYED


def test_a_port_that_is_taken_is_named_and_the_watcher_runs_all_the_same(world):
    port = world.settings.web.port
    with socket.create_server(("127.0.0.1", port)), pytest.raises(CannotListen, match=f"port {port}") as caught:
        start(world.services)
    try:
        assert wait_for(lambda: world.services.vitals.last_success("watcher"), "the watcher") == world.now
    finally:
        caught.value.stop()
