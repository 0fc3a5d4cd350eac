"""Trouble on demand."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from agent.sandbox.wire import Refusal

Kind = Literal["fail", "drop before", "drop after", "hang", "before", "after"]


@dataclass(eq=False)
class Fault:
    """Lets `skip` calls whose name starts with `prefix` pass, then strikes `times` of them (None: all)."""

    kind: Kind
    prefix: str
    times: int | None
    skip: int = 0
    refusal: Refusal | None = None
    retry_after: float | str | None = None
    action: Callable[[], object] | None = None
    hits: int = 0
    struck: threading.Event = field(default_factory=threading.Event)
    cleared: threading.Event = field(default_factory=threading.Event)

    def clear(self) -> None:
        self.cleared.set()


class Faults:
    def __init__(self) -> None:
        self._queue: list[Fault] = []
        self._lock = threading.Lock()

    def add(self, fault: Fault) -> Fault:
        with self._lock:
            self._queue = [*(kept for kept in self._queue if not kept.cleared.is_set()), fault]
        return fault

    def take(self, name: str, *kinds: Kind) -> Fault | None:
        """Spend one strike of the oldest fault that applies."""
        with self._lock:
            for fault in self._queue:
                spent = fault.hits == fault.times or fault.cleared.is_set()
                if spent or fault.kind not in kinds or not name.startswith(fault.prefix):
                    continue
                if fault.skip:
                    fault.skip -= 1
                    continue
                fault.hits += 1
                fault.struck.set()
                return fault
        return None

    def act(self, name: str, kind: Kind) -> None:
        if (fault := self.take(name, kind)) and fault.action:
            fault.action()

    def clear(self) -> None:
        with self._lock:
            for fault in self._queue:
                fault.clear()
            self._queue = []
