"""Enqueue every owed run that may start now."""

from agent.core.clock import Clock
from agent.core.log import log_and_continue
from agent.core.pause import Pause
from agent.core.run import CLONE_LANES
from agent.core.wakeups import CLONES_QUEUE, Enqueue, settling_step
from agent.policy.admission import Capacity, admission, runs_to_start
from agent.store.leases import Leases
from agent.store.ledger import Ledger
from agent.store.vitals import Vitals


class Waker:
    def __init__(
        self, ledger: Ledger, leases: Leases, vitals: Vitals, pause: Pause, slots: int, enqueue: Enqueue, clock: Clock
    ) -> None:
        self._ledger = ledger
        self._leases = leases
        self._vitals = vitals
        self._pause = pause
        self._slots = slots
        self._enqueue = enqueue
        self._clock = clock

    def wake(self) -> None:
        now = self._clock()
        idle = Capacity(now, self._slots, leases={})
        # Twice the slots, since as many as there are slots may be running already.
        owed = self._ledger.next_up(2 * self._slots, lambda run: admission(run, idle) == "ready")
        if not owed:
            return
        model_on_hold = self._vitals.holding_off("model") is not None
        runs = runs_to_start(owed, Capacity(now, self._slots, self._leases.live(), self._pause.is_on(), model_on_hold))
        for run in runs:
            self._enqueue("clone" if run.lane in CLONE_LANES else "command", run.id)
        if any(run.lane in CLONE_LANES for run in runs):
            self._vitals.want(CLONES_QUEUE)

    def wake_and_settle(self) -> None:
        """Also enqueue the steps that settle ended runs."""
        with log_and_continue("waking"):
            self.wake()
        for name in {settling_step(run) for run in self._ledger.unsettled()}:
            self._enqueue(name, "")
