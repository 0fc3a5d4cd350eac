"""Work through a backlog so that one bad item stops no other, and a dead service is not asked about each."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from agent.core.errors import Outage, SignedOut
from agent.core.log import describe, log

T = TypeVar("T")
_OUTAGES_IN_A_ROW = 3
_LONGEST_ROUND_SECONDS = 120  # well inside a step's time limit; the next tick goes on


def process_each(items: Iterable[T], handle: Callable[[T], object], what: str) -> None:
    """Raises the last Outage at the end, so that the step does not count as a success."""
    deadline = time.monotonic() + _LONGEST_ROUND_SECONDS
    in_a_row, outage = 0, None
    for item in items:
        if time.monotonic() > deadline or in_a_row == _OUTAGES_IN_A_ROW:
            break
        try:
            handle(item)
            in_a_row = 0
        except SignedOut:
            raise
        except Outage as error:
            in_a_row, outage = in_a_row + 1, error
        except Exception as error:
            log.warning(f"{what} failed", error=describe(error))
    if outage:
        raise outage
