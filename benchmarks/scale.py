"""Morrow at its usual size and at ten times that.

    python -m benchmarks.scale [tasks] [mails] [plan] [rest]

Work is the CPU time of Morrow's code, without the sandbox's, and the bytes that Redis sends it. The day's tasks all
fall due in one minute and the mails all wait at once, which is the worst case for a queue. No certificates are loaded:
that costs every run the same, and would hide growth.
"""

import argparse
import io
import os
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from datetime import timedelta

from agent.core.grant import PLANNER
from agent.core.run import Run
from agent.sandbox import call, steps
from agent.store.connection import PREFIX
from agent.web.app import create_app
from benchmarks import recall
from benchmarks.rig import isolate, own_redis, own_world
from benchmarks.table import report

TASKS, MAILS, SLOTS, DAYS = 2280, 1000, 1140, 365
LINEAR, FLAT = 15, 2  # the most that work may grow for ten times the input; the slack is for noise
TOKEN = "a-dummy-token-for-the-benchmark"


@dataclass
class Work:
    seconds: float = 0
    read: float = 0

    def __str__(self):
        return f"{self.seconds * 1000:,.0f} ms, {self.read / 1000:,.1f} KB"


@contextmanager
def metered(world, times=1):
    work, began, in_sandbox = Work(), {}, []
    world.sandbox.before("", lambda: began.update({threading.get_ident(): time.thread_time()}), times=None)
    world.sandbox.after("", lambda: in_sandbox.append(time.thread_time() - began[threading.get_ident()]), times=None)

    def sent():
        return world.redis.client.info("stats")["total_net_output_bytes"]

    first, second = sent(), sent()  # their difference is what asking costs
    start = time.process_time()
    yield work
    work.seconds = (time.process_time() - start - sum(in_sandbox)) / times
    work.read = (sent() - 2 * second + first) / times
    world.sandbox.clear_faults()


def tasks(world, share):
    count = TASKS // share
    for number in range(count):
        world.task(f"Task {number}", "notify: no")
    with metered(world) as work:
        world.tick(2)
    assert world.outcomes("task:") == ["done"] * count and not world.services.ledger.unsettled()
    return {f"{TASKS:,} tasks in a day": work}


def mails(world, share):
    count = MAILS // share
    for number in range(count):
        world.gmail.deliver("What is two and two?", subject=f"Question {number}")
    watcher = world.services.new_watcher()
    with metered(world) as work:
        world.stopped = {"clone"}  # the inbox is read before any is answered
        while world.services.ledger.count_owed() < count:
            world.tick()
            watcher.check()
        world.stopped = set()
        world.tick(2)
    answers = [mail for mail in world.gmail.sent if "Question" in mail.subject]  # the watcher also tells of the stall
    assert world.outcomes("mail:") == ["done"] * count and len(answers) == count
    return {f"A backlog of {MAILS:,} mails": work}


def plan(world, share):
    count = SLOTS // share
    world.configure(plan={"enabled": True, "slot_minutes": 1, "min_events": 0})
    slots = [{"start": f"{2 + number // 60:02}:{number % 60:02}", "title": f"Task {number}"} for number in range(count)]
    world.claude.script = steps(call("plan_tasks", tasks=slots))
    with metered(world) as work:
        day = world.services.plans.request().day
        world.drain()
    assert world.services.plans.count_planned(day) == count
    return {f"A plan of {SLOTS:,} tasks, one for every minute": work}


def rest(world, share):
    """The small home has a tenth of the ledger, and no memories or notes."""
    _fill_ledger(world, DAYS * TASKS // 10 // share)
    if share == 1:
        with redirect_stdout(io.StringIO()):
            recall.measure_scale(world.home, "")
        (world.home / "large.db").rename(world.home / "memory.db")
    client = create_app(world.services).test_client()

    def page():
        assert client.get("/", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200

    actions = {"An idle tick": world.tick, "`morrow status`": lambda: world.services.status.read(), "The page": page}
    figures = {}
    for name, action in actions.items():
        action()
        with metered(world, times=20) as figures[name]:
            for _ in range(20):
                action()
    return figures


def _fill_ledger(world, count):
    """228 settled runs a day, none of them expired, in one pipeline: through the ledger it would take minutes."""
    pipe = world.redis.client.pipeline(transaction=False)
    for number in range(count):
        when, name = world.now - number * timedelta(days=1) / 228, f"task:{number}"
        names = {"id": name, "root": name, "keys": name, "title": f"Task {number}"}
        times = {"due": when, "opened": when, "ended": when}
        run = Run(**names, **times, trigger="planned", lane="task", grant=PLANNER, outcome="done", settled=True)
        pipe.set(f"{PREFIX}run:{name}", run.model_dump_json(exclude_defaults=True))
        pipe.zadd(f"{PREFIX}runs:ended", {name: when.timestamp()})
        if number % 1000 == 0:
            pipe.execute()
    pipe.execute()
    assert world.services.ledger.ended(limit=1)


CASES = {"tasks": (tasks, LINEAR), "mails": (mails, 11), "plan": (plan, LINEAR), "rest": (rest, FLAT)}


def measure(server, case, share):
    with own_world(server) as world:
        budget = {"daily_usd": 1000, "monthly_usd": 10_000}
        world.configure(budget=budget, mail={"daily_cap": 10_000}, web={"token": TOKEN}).boot()
        return case(world, share)


def compare(name):
    isolate()
    case, most = CASES[name]
    with own_redis() as server, tempfile.TemporaryDirectory() as empty:
        os.environ.update(SSL_CERT_FILE="", SSL_CERT_DIR=empty)
        measure(server, mails, MAILS)  # imports are paid for here
        small, large = measure(server, case, 10), measure(server, case, 1)
    rows = []
    for each in large:
        cpu, read = large[each].seconds / small[each].seconds, large[each].read / small[each].read
        rows.append(
            (each, small[each], large[each], f"{cpu:.1f}, {read:.1f}", f"at most {most}", max(cpu, read) <= most)
        )
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)}; all by default")
    names = parser.parse_args().cases or list(CASES)
    if unknown := set(names) - CASES.keys():
        parser.error(f"there is no case {min(unknown)}")
    with ProcessPoolExecutor(2) as pool:
        rows = [row for found in pool.map(compare, names) for row in found]
    status = report(("CPU, read from Redis", "A tenth", "Full size", "Times as much", "Target"), rows)
    if "rest" in names:
        print(
            f"\nAt full size the tick, status and page have {DAYS} days of ledger, {recall.MEMORIES:,} memories and "
            f"{recall.NOTES:,} notes behind them. `python -m benchmarks.recall --scale` times searching those."
        )
    return status


if __name__ == "__main__":
    sys.exit(main())
