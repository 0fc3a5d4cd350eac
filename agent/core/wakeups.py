"""Wake-ups: queue messages that may be lost or repeated."""

from collections.abc import Callable
from datetime import timedelta

from agent.core.channel import MAIL
from agent.core.run import Run

# enqueue(task name, run id or ""). It never raises.
Enqueue = Callable[[str, str], None]

CLONES_QUEUE = "clones"  # also its worker's name in the vitals
CLONE_HEAD_START = timedelta(seconds=15)  # how long a resting clone worker is given to start, on a slow machine
# Steps that run only when they are due, and whose work no run or message would show as stuck.
UPKEEP_STEPS = ("audit", "waits", "quiet")


def leave_to_the_tick(name: str, run_id: str) -> None:
    """For callers with no queue at hand: the next tick finds whatever is owed."""


def receiving_step(channel: str) -> str:
    return "inbox" if channel == MAIL else channel


def delivery_step(channel: str) -> str:
    """Each channel has its own, so that one that is slow or signed out holds up no other."""
    return "post" if channel == MAIL else f"{channel}-post"


def settling_step(run: Run) -> str:
    return delivery_step(run.channel) if run.channel else "settle"
