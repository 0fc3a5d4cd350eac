"""How long a real Morrow takes to fill every slot of a day, with its writes paced as they are by default.

    python -m benchmarks.planning

Time runs from `celery call` to the plan's outcome. The model and Google answer at once.
"""

import sys
import time
from datetime import timedelta

from agent.agenda.slots import slots_of
from agent.sandbox import call, steps
from benchmarks.rig import isolate, own_stack
from benchmarks.table import report
from tests.support.waiting import wait_for

MOST_SECONDS = 120


def measure(stack):
    day = stack.services.today() + timedelta(days=2)
    tasks = [{"start": slot, "title": f"Task at {slot}"} for slot in slots_of(day, stack.settings)]
    stack.sandbox.claude.script = steps(call("plan_tasks", tasks=tasks))
    start = time.monotonic()
    stack.celery("call", "morrow.plan", f'--args=["{day}"]', check=True)
    wait_for(lambda: any(stack.outcomes("plan:")), "the plan", 5 * MOST_SECONDS)
    seconds = time.monotonic() - start
    assert stack.outcomes("plan:") == ["done"] and len(stack.sandbox.calendar.events()) == len(tasks)
    return len(tasks), f"{seconds:.0f} s", f"{MOST_SECONDS} s", seconds <= MOST_SECONDS


def main():
    isolate()
    with own_stack(google={"write_gap_seconds": None}) as stack:
        row = measure(stack)
    return report(("Slots", "Planned in", "Target"), [row])


if __name__ == "__main__":
    sys.exit(main())
