"""Wake-ups: queue messages that may be lost or repeated."""

from collections.abc import Callable

# enqueue(task name, run id or ""). It never raises.
Enqueue = Callable[[str, str], None]


def leave_to_the_tick(name: str, run_id: str) -> None:
    """For callers with no queue at hand: the next tick finds whatever is owed."""
