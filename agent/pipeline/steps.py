"""Run one step of the tick under a lease, and record for health whether it worked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta

from agent.core.errors import Outage, SignedOut
from agent.core.log import log
from agent.core.wakeups import Enqueue
from agent.pipeline.wake import Waker
from agent.store.flags import Flags
from agent.store.leases import Leases
from agent.store.vitals import Trouble, Vitals

STEP_LIMIT = timedelta(minutes=5)
_SIGNED_OUT_TICKS = 5
_LONGEST_HOLD_TICKS = 60


@dataclass(frozen=True)
class Step:
    run: Callable[[], object]
    is_due: Callable[[], bool] = lambda: True  # asked at every tick
    opens_runs: bool = True  # the runs are woken as soon as it ends
    lists_calendar: bool = False  # the listing then tells the server's time and which install holds the account


class StepRunner:
    def __init__(
        self,
        steps: Mapping[str, Step],
        check_continuity: Callable[[bool], None],
        waker: Waker,
        leases: Leases,
        flags: Flags,
        vitals: Vitals,
        tick: timedelta,
        enqueue: Enqueue,
    ) -> None:
        self._steps = steps
        self._check_continuity = check_continuity
        self._waker = waker
        self._leases = leases
        self._flags = flags
        self._vitals = vitals
        self._tick = tick
        self._enqueue = enqueue

    def run(self, name: str) -> None:
        if self._vitals.holding_off(name):
            return
        again = f"again:{name}"
        with self._leases.held(f"step:{name}", STEP_LIMIT) as mine:
            if not mine:
                self._flags.set(again, keep=self._tick)
                if f"step:{name}" not in self._leases.live():  # it ended just too soon to see the flag
                    self._enqueue(name, "")
                return
            self._flags.clear(again)
            succeeded = self._try(name)
        if self._steps[name].opens_runs:
            self._waker.wake_and_settle()
        if succeeded and self._flags.get(again):  # it was woken again while it ran
            self._enqueue(name, "")

    def _try(self, name: str) -> bool:
        try:
            self._check_continuity(self._steps[name].lists_calendar)
            self._steps[name].run()
        except Exception as error:
            trouble = Trouble.of(error)
            cause = trouble.cause.words("en")
            if self._vitals.failed(name, trouble):  # an outage is logged once, not at every tick
                log.warning("step failed", step=name, error=cause)
            if pause := self._pause_after(error):
                self._vitals.hold_off(name, cause, pause)
            return False
        self._vitals.succeeded(name)
        return True

    def _pause_after(self, error: Exception) -> timedelta | None:
        if isinstance(error, SignedOut):
            return _SIGNED_OUT_TICKS * self._tick
        if isinstance(error, Outage) and error.retry_after > self._tick.total_seconds():
            return min(timedelta(seconds=error.retry_after), _LONGEST_HOLD_TICKS * self._tick)
        return None
