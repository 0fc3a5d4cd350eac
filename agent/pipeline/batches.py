"""Work through a backlog so that one bad item stops no other, and a dead service is not asked about each."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from agent.core.errors import Outage, SignedOut
from agent.core.log import describe, log

T = TypeVar("T")
_OUTAGES_IN_A_ROW = 3
_LONGEST_BATCH_SECONDS = 120  # well inside a step's time limit; the next tick goes on


def process_each(
    items: Iterable[T], handle: Callable[[T], object], what: str, *, reraise: type[Exception] = Outage
) -> None:
    """Raises the last error of the kind `reraise` at the end, so that the step fails and health has the cause."""
    deadline = time.monotonic() + _LONGEST_BATCH_SECONDS
    outages_in_a_row, last_error = 0, None
    for item in items:
        if time.monotonic() > deadline or outages_in_a_row == _OUTAGES_IN_A_ROW:
            break
        try:
            handle(item)
            outages_in_a_row = 0
        except SignedOut:
            raise
        except Exception as error:
            outages_in_a_row += isinstance(error, Outage)
            if isinstance(error, reraise):
                last_error = error
            else:
                log.warning(f"{what} failed", error=describe(error))
    if last_error:
        raise last_error
