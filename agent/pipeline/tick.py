"""One pass of the minute loop. It only enqueues the steps, so a slow step delays no other."""

from collections.abc import Callable, Mapping

from agent.core.wakeups import CLONES_QUEUE, UPKEEP_STEPS, Enqueue
from agent.pipeline.steps import Step
from agent.pipeline.wake import Waker
from agent.store.vitals import Vitals


class Ticker:
    def __init__(
        self,
        check_stores: Callable[[], None],
        steps: Mapping[str, Step],
        waker: Waker,
        vitals: Vitals,
        enqueue: Enqueue,
    ) -> None:
        self._check_stores = check_stores
        self._steps = steps
        self._waker = waker
        self._vitals = vitals
        self._enqueue = enqueue

    def tick(self) -> None:
        self._check_stores()
        for name, step in self._steps.items():
            if step.is_due() or (name in UPKEEP_STEPS and self._vitals.trouble(name)):  # only a success clears that
                self._enqueue(name, "")
        if not self._vitals.is_resting(CLONES_QUEUE):
            self._enqueue("pulse", "")
        self._vitals.succeeded("tick")
        self._waker.wake_and_settle()
