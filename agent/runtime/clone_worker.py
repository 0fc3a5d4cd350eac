"""Run the clone worker only while there is work for it. It takes more memory than all the rest of Morrow."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from agent.core.errors import InputError, Outage
from agent.core.log import log
from agent.core.pause import Pause
from agent.core.run import CLONE_LANES
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.core.wakeups import CLONE_HEAD_START, CLONES_QUEUE
from agent.runtime.children import Child, stop
from agent.store.alarms import Alarms
from agent.store.connection import Store
from agent.store.leases import Leases
from agent.store.vitals import Trouble, Vitals
from agent.text.catalog import reason

_LOOK_SECONDS = 0.5
_LEAVING_SECONDS = 10
_RESTING_TICKS = 3  # how long one word that it rests counts for
TICKS_BETWEEN_PROOFS = 360  # after this long a rest it is started once, to show that it still can be


class CloneWorker:
    """It starts awake. Health takes this class's word that it rests, which is given only for a worker that worked."""

    def __init__(self, new_child: Callable[[], Child], store: Store, settings: Settings, now: float) -> None:
        self._new_child = new_child
        self._store = store
        self._settings = settings
        self._vitals = Vitals(store)
        self._alarms = Alarms(store)
        self._leases = Leases(store, settings.lease)
        self._pause = Pause(StateFile(settings.home), store.clock)
        self._child: Child | None = new_child()
        self._leaving: dict[Child, float] = {}
        self._woken = store.clock()
        self._is_proved = False  # it has finished something since it was woken
        self._deaths_forgiven = 0  # those of a worker that had proved itself
        self._has_work = True  # or it is awake only to prove itself
        self._last_wanted: datetime | None = None
        self._last_work = self._rested_at = self._next_look = self._next_word = now
        self._vouch_until = now

    @property
    def children(self) -> list[Child]:
        return [*filter(None, [self._child]), *self._leaving]

    def keep_running(self, now: float) -> None:
        with suppress(Outage):  # without Redis it stays as it is
            if self._child is None and self._store.queue_length(CLONES_QUEUE):
                self._wake(now)
            elif now >= self._next_look:
                self._next_look = now + _LOOK_SECONDS
                self._look(now)
        if self._child:
            self._child.keep_running(now)

    def _look(self, now: float) -> None:
        is_busy = bool(self.children) and any(lease.lane in CLONE_LANES for lease in self._leases.live().values())
        self._reap(now, is_busy)
        has_work = self._is_newly_wanted() or self._is_task_near() or is_busy
        if has_work:
            self._last_work, self._has_work = now, True
        if self._child is None:
            if has_work or now - self._rested_at > TICKS_BETWEEN_PROOFS * self._settings.loop.tick_seconds:
                self._wake(now)
            self._vouch(now)
        elif not self._is_proved:
            self._await_proof(self._child, now)
        elif self._child.deaths > self._deaths_forgiven:  # its successor must prove itself before it may rest
            self._woken, self._is_proved, self._deaths_forgiven = self._store.clock(), False, self._child.deaths
        elif now - self._last_work > self._settings.clones.idle_seconds:
            self._rest(self._child, now)

    def _is_newly_wanted(self) -> bool:
        last, self._last_wanted = self._last_wanted, self._vitals.last_wanted(CLONES_QUEUE)
        return self._last_wanted not in (None, last)

    def _is_task_near(self) -> bool:
        with suppress(InputError):  # a damaged state.json stops all work, and health names it
            return self._alarms.needs_clone_within(CLONE_HEAD_START) and not self._pause.is_on()
        return False

    def _wake(self, now: float) -> None:
        self._child, self._woken, self._is_proved = self._new_child(), self._store.clock(), False
        self._deaths_forgiven = 0
        self._vouch_until = now + CLONE_HEAD_START.total_seconds()

    def _await_proof(self, child: Child, now: float) -> None:
        finished = self._vitals.last_success(CLONES_QUEUE)
        # Not `finished >= self._woken` alone: the clock may have been set back since.
        self._woken = min(self._woken, self._store.clock())
        self._is_proved = finished is not None and finished >= self._woken
        if self._has_work:
            self._last_work = now  # the time that it takes to start is not idle time
        if self._is_proved:
            self._deaths_forgiven = child.deaths
        elif child.deaths > self._deaths_forgiven:
            trouble = Trouble(cause=reason("runtime.clones_cannot_start"), fix=reason("runtime.fix_clones"))
            self._vitals.failed(CLONES_QUEUE, trouble)
        if self._is_proved or child.deaths or now > self._vouch_until:
            self._vitals.stop_resting(CLONES_QUEUE)
        else:
            self._vouch(now)

    def _rest(self, child: Child, now: float) -> None:
        self._next_word = now
        self._vouch(now)  # first, so that the tick sends it no more pulses
        self._child, self._rested_at, self._has_work = None, now, False
        self._leaving[child] = now
        if child.process:
            child.process.terminate()  # it finishes a run that it took at the last moment
        log.info("the clone worker rests until there is work")

    def _vouch(self, now: float) -> None:
        if now >= self._next_word:
            self._vitals.rest(CLONES_QUEUE, _RESTING_TICKS * self._settings.tick)
            self._next_word = now + self._settings.loop.tick_seconds / 2

    def _reap(self, now: float, is_busy: bool) -> None:
        for child, since in list(self._leaving.items()):
            if not child.is_running or (now - since > _LEAVING_SECONDS and not is_busy):
                stop([child], grace=0)
                del self._leaving[child]
