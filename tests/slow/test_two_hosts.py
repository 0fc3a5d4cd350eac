"""A clone worker in another network namespace, with a wrong clock and no sight of the home. Real Celery and Redis."""

import glob
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from agent.sandbox import call, steps
from tests.support.distant import copy_settings
from tests.support.namespaces import NEAR, FarHost
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack
from tests.support.waiting import wait_for

IS_INSIDE = "TESTS_IN_OWN_NETWORK" in os.environ
inside = pytest.mark.skipif(not IS_INSIDE, reason="the first test runs it, in a network namespace")
pytestmark = pytest.mark.timeout(900)
CELERY = [sys.executable, "-m", "celery", "-A", "workers"]
WORKER = [*CELERY, "worker", "--without-gossip", "--without-mingle"]


@pytest.mark.skipif(IS_INSIDE, reason="it is the one that started this run")
def test_two_hosts_in_a_network_of_their_own():
    command = ["unshare", "--map-root-user", "--net", sys.executable, "-m", "pytest", "-q", "--tb=short", __file__]
    assert subprocess.run(command, env=os.environ | {"TESTS_IN_OWN_NETWORK": "1"}).returncode == 0


@contextmanager
def running(command, environment):
    process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, process_group=0)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(scope="module")
def far_host():
    with FarHost() as host:
        yield host


@pytest.fixture
def main(tmp_path, far_host):
    """Beat and the pipeline, started by themselves. It has no clone worker of its own."""
    redis = RedisServer(tmp_path, also_on=NEAR).start()
    try:
        with Stack(tmp_path / "home", redis=redis.url.replace("127.0.0.1", NEAR), started=False) as stack:
            far_host.share_port(stack.sandbox.port)
            stack.redis = redis
            with (
                running([*CELERY, "beat"], stack.environment),
                running([*WORKER, "-Q", "pipeline", "-c", "3"], stack.environment),
            ):
                wait_for(lambda: stack.services.vitals.last_success("calendar"), "the pipeline", 120)
                yield stack
    finally:
        redis.kill()


def far_worker(main, far_host, clock_error):
    (library,) = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    home = copy_settings(main.home, main.home.with_name("far"))
    wrong_clock = [f"LD_PRELOAD={library}", f"FAKETIME={clock_error}", "FAKETIME_DONT_FAKE_MONOTONIC=1"]
    assert abs(int(subprocess.check_output(["env", *wrong_clock, "date", "+%s"])) - time.time()) > 3600
    words = ["env", *wrong_clock, f"MORROW_HOME={home}", *WORKER, "-Q", "clones", "-n", "far@%h"]
    return running(far_host.command(words, hidden=main.home), main.environment)


def mail(main, subject):
    return call("send_mail", to=[main.sandbox.owner], subject=subject, body="Here it is.")


def subjects(main):
    return [each.subject for each in main.sandbox.gmail.sent]


def let_ticks_pass(main, count):
    for _ in range(count):
        since = main.services.clock()
        wait_for(lambda since=since: main.services.vitals.last_success("tick") > since, "a tick")


@inside
def test_it_shares_the_home_and_keeps_its_lease_with_a_clock_that_is_hours_behind(main, far_host):
    main.services.memory.add("The notary is Ms Wu.", source="owner", now=main.services.clock())
    main.sandbox.claude.script = steps(
        call("remember", text="The boiler is serviced in May."),
        call("run_code", code="open('sum.txt', 'w').write(str(2 + 2))"),
        call("copy_file", source="sum.txt", target="vault:notes/sum.txt"),
        mail(main, "Report"),
    )
    held = main.sandbox.hang("claude.messages", times=1)
    main.task("Ring the notary", "notify: no")
    wait_for(lambda: main.redis.client.llen("clones") > 3, "wake-ups to queue")
    assert "notary" not in str(main.redis.client.lrange("clones", 0, -1))
    with far_worker(main, far_host, "-3h"):
        wait_for(held.struck.is_set, "the model call", 120)
        let_ticks_pass(main, 8)  # longer than a lease
        held.clear()
        wait_for(lambda: main.outcomes() == ["done"] and subjects(main), "the task", 120)
    (run,) = main.runs()
    assert (subjects(main), abs(run.ended - main.services.clock()).total_seconds() < 600) == (["Report"], True)
    assert run.cost > 0 and "Ms Wu" in main.sandbox.claude.requests[-1].prompt
    assert main.services.memory.search("boiler") and (main.home / "vault/notes/sum.txt").read_text() == "4"
    assert run.attempts == 1


@inside
def test_a_cut_link_loses_and_repeats_nothing_with_a_clock_that_is_hours_ahead(main, far_host):
    asked, is_cut = threading.Event(), threading.Event()

    def script(request):
        asked.set()
        is_cut.wait(120)
        return "Sent." if request.turn else mail(main, "Second" if "again" in request.prompt else "First")

    main.sandbox.claude.script = script
    main.task("Write", "notify: no")
    with far_worker(main, far_host, "+3h"):
        wait_for(asked.is_set, "the far worker's model call", 120)
        far_host.cut()
        is_cut.set()  # it now has a reply that tells it to send, and can still reach the mail service
        with running([*WORKER, "-Q", "clones", "-n", "near@%h", "-c", "1"], main.environment):
            wait_for(lambda: main.outcomes() == ["done"] and subjects(main), "the near worker to take over", 120)
        far_host.mend()
        main.task("Write again", "notify: no")
        wait_for(lambda: main.outcomes() == ["done"] * 2 and len(subjects(main)) > 1, "the far worker to be back", 120)
        let_ticks_pass(main, 8)
    assert subjects(main) == ["First", "Second"]
    assert [run.attempts for run in main.runs()] == [2, 1]
