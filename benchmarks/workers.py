"""Tasks a minute with one, two and four real clone workers, when the model is slow.

    python -m benchmarks.workers

The first worker is that of `morrow up`. The others are `celery -A workers worker -Q clones -n NAME` on the same home.
Time runs from the first model request to the last outcome. Two slots in all are kept for the owner's mail and the
planner, so tasks have 2, 6 and 14 of the default 4, 8 and 16.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from benchmarks.rig import isolate, own_redis, own_stack
from benchmarks.table import report
from tests.support.waiting import wait_for

MODEL_SECONDS = 2
TASKS_A_SLOT = 6
LEAST_SHARE = 0.8  # of the first worker's throughput, for each further one


@contextmanager
def extra_worker(stack, name):
    """Yields a function that says whether it is ready."""
    log = stack.home.parent / f"{name}.log"
    words = [sys.executable, "-m", "celery", "-A", "workers", "worker", "-Q", "clones", "-n", name]
    with log.open("wb") as output:
        process = subprocess.Popen(words, env=stack.environment, stdout=output, stderr=output, process_group=0)
    try:
        yield lambda: "worker ready" in log.read_text()
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def slow_model(request):
    time.sleep(MODEL_SECONDS)
    return "Done."


def measure(workers):
    """The slots that tasks may use, the tasks done, and how many that is a minute."""
    with own_redis() as server, ExitStack() as running:
        settings = {"clones": {"workers": workers}, "loop": {"tick_seconds": 5, "lease_seconds": 45}}
        stack = running.enter_context(own_stack(redis=server, **settings))
        extras = [running.enter_context(extra_worker(stack, f"extra{number}")) for number in range(1, workers)]
        wait_for(lambda: all(is_ready() for is_ready in extras), "the extra workers")
        claude, ledger, slots = stack.sandbox.claude, stack.services.ledger, stack.services.slots - 2
        claude.script, count = slow_model, slots * TASKS_A_SLOT
        with stack.sandbox.calendar.lock:  # so that one tick sees them all
            for number in range(count):
                stack.task(f"Task {number}")
        wait_for(lambda: len(claude.requests) >= count and not ledger.owed(), "the tasks", 120)
        assert stack.outcomes() == ["done"] * count and len(claude.requests) == count
        seconds = (ledger.ended(limit=1)[0].ended - claude.requests[0].at).total_seconds()
    return slots, count, 60 * count / seconds


def main():
    isolate()
    figures = {workers: measure(workers) for workers in (1, 2, 4)}
    rows = []
    for workers, (slots, count, rate) in figures.items():
        gain, least = rate / figures[1][2], 1 + LEAST_SHARE * (workers - 1)
        target = (f"at least {least:.1f}", gain >= least) if workers > 1 else ("", None)
        rows.append((workers, slots, count, f"{rate:.0f}", f"{60 * slots / MODEL_SECONDS:.0f}", f"{gain:.1f}", *target))
    ceiling = f"Ceiling at {MODEL_SECONDS} s a call"
    return report(("Workers", "Task slots", "Tasks", "A minute", ceiling, "Times one worker", "Target"), rows)


if __name__ == "__main__":
    sys.exit(main())
