"""The memory of `morrow up` and Redis between bursts of work, while the clone worker is up.

    python -m benchmarks.memory

A process shares its parent's pages until it touches them, so memory rises with first use. It must then level off.
"""

import itertools
import sys
import time

from agent.sandbox import call
from benchmarks.bench.trials import memory_mib
from benchmarks.rig import isolate, own_stack
from benchmarks.table import report
from tests.support.waiting import wait_for

BURSTS, TASKS, MAILS = 20, 6, 3
MOST_GROWTH = 1.05  # from half of the bursts to all of them


def burst(stack, number):
    for each in range(TASKS):
        stack.task(f"Task {number}.{each}")
    for each in range(MAILS):
        stack.sandbox.gmail.deliver("A question.", subject=f"Question {number}.{each}")
    wait_for(lambda: stack.outcomes() == ["done"] * number * (TASKS + MAILS), "the burst")
    return memory_mib(stack.ready())


def measure(stack):
    subjects = itertools.count()

    def model(request):
        time.sleep(0.5)  # so that runs overlap
        mail = call("send_mail", to=[stack.sandbox.owner], subject=f"Result {next(subjects)}", body="**Here** it is.")
        return "Done." if request.turn else mail

    stack.sandbox.claude.script = model
    return [memory_mib(stack.ready()), *(burst(stack, number) for number in range(1, BURSTS + 1))]


def main():
    isolate()
    settings = {"loop": {"lease_seconds": 30}, "mail": {"daily_cap": 1000}, "budget": {"daily_usd": 100}}
    with own_stack(**settings) as stack:
        sizes = measure(stack)
    rows = [(number * (TASKS + MAILS), f"{sizes[number]:.0f} MiB", "", None) for number in (0, BURSTS // 2)]
    most = MOST_GROWTH * sizes[BURSTS // 2]
    rows.append((BURSTS * (TASKS + MAILS), f"{sizes[-1]:.0f} MiB", f"at most {most:.0f} MiB", sizes[-1] <= most))
    return report(("After this many runs", "PSS", "Target"), rows)


if __name__ == "__main__":
    sys.exit(main())
