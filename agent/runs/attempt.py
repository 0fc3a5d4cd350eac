"""One attempt at a run: what the work may ask for while it holds the lease."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from agent.agenda.task import Task
from agent.core.clock import Clock
from agent.core.errors import Outage
from agent.core.run import Lane, Run, Transition
from agent.core.settings import Settings
from agent.policy.admission import Capacity, admission
from agent.runs.guard import EffectGuard
from agent.store.leases import Lease, Leases
from agent.store.ledger import Ledger
from agent.store.progress import Effect, Progress
from agent.text.catalog import Reason, verbatim

T = TypeVar("T")
# Clones share an attempt and run at the same time, each as an asyncio task with its own value of this.
acting_clone = ContextVar("acting_clone", default="")
_LEASES_TO_WAIT_FOR_REDIS = 10


class Attempt:
    def __init__(
        self,
        run: Run,
        lease: Lease,
        ledger: Ledger,
        leases: Leases,
        progress: Progress,
        guard: EffectGuard,
        settings: Settings,
    ) -> None:
        self.run = run
        self.lease = lease
        self.settings = settings
        self.task: Task | None = None
        self.page = ""  # the text that `verify:` has just seen
        self.shown_urls: set[str] = set()  # those that a model was shown and then wrote
        self._ledger = ledger
        self._leases = leases
        self._progress = progress
        self._guard = guard
        self._marked = False

    def with_retries(self, write: Callable[[], T]) -> T:
        """Wait out a restart of Redis, so that it costs neither an attempt nor a reply that was paid for."""
        limit = stop_after_delay(_LEASES_TO_WAIT_FOR_REDIS * self.settings.lease)
        backoff = wait_exponential(multiplier=0.05, max=1)
        return Retrying(retry=retry_if_exception_type(Outage), stop=limit, wait=backoff, reraise=True)(write)

    def save(self, transition: Transition) -> None:
        if transition(self.run) != self.run:
            self.run = self.with_retries(lambda: self._ledger.save(self.lease, transition))

    def release(self, transition: Transition) -> None:
        """Save the last change and give the lease back."""
        self.run = self._ledger.save(self.lease, transition, release=True)

    def expose(self) -> None:
        self.save(Run.expose)

    def expose_to_inbox(self) -> None:
        self.save(Run.expose_to_inbox)

    def check_not_paused(self) -> None:
        self._guard.check_not_paused(self.run)

    def check_not_stopped(self) -> None:
        self.with_retries(lambda: self._guard.check_not_stopped(self.run))

    def show_tool(self, name: str) -> None:
        """Tell whoever waits in a chat which tool is running, or with "" that none is."""
        if self.run.thread and self.run.thread.is_chat:
            with suppress(Outage):  # it is only shown, and the next save waits for Redis
                self._progress.set_running_tool(self.run.id, name)

    def checkpoint(self, name: str) -> str | None:
        return self._progress.checkpoint(self.run.id, name)

    def save_checkpoint(self, name: str, content: str) -> None:
        self.with_retries(lambda: self._progress.save_checkpoint(self.lease, name, content))

    def drop_checkpoints(self) -> None:
        self._leases.renew(self.lease)  # raises if they are another attempt's by now
        self._progress.drop_checkpoints(self.run.id)

    def effects(self) -> dict[str, Effect]:
        return self._progress.effects(self.run.keys)

    def effect(self, key: str) -> Effect | None:
        return self._progress.effect(self.run.keys, key)

    def record(self, key: str, effect: Effect) -> None:
        exposed, clone = effect.exposed or self.run.grant.exposed, effect.clone or acting_clone.get()
        noted = effect.model_copy(update={"exposed": exposed, "run": self.run.id, "clone": clone})
        self.with_retries(lambda: self._progress.save_effect(self.lease, self.run.keys, key, noted))
        self.with_retries(self._guard.note_effect)

    def once(self, key: str, kind: str, summary: str | Reason, do: Callable[[], str]) -> str:
        """Cause an effect whose key makes it safe to repeat after a crash."""
        if (earlier := self.effect(key)) and earlier.state == "done":
            self.record(key, earlier)
            return earlier.result
        self.before_effect()
        result = do()
        description = verbatim(summary) if isinstance(summary, str) else summary
        self.record(key, Effect(kind=kind, summary=description.words("en"), description=description, result=result))
        return result

    def before_effect(self) -> None:
        """Raises unless the run is still wanted, its event is unchanged, and this attempt still holds the lease."""
        event = self._guard.check(self.run)
        self._leases.renew(self.lease)
        if not self._marked:
            # The ledger first: a mark that the ledger does not know of means that Redis was wiped.
            self.save(Run.mark_acted)
            self._guard.mark_acting(self.run, event)
            self._marked = True


class Attempts:
    """Begins attempts."""

    def __init__(
        self, ledger: Ledger, leases: Leases, progress: Progress, guard: EffectGuard, settings: Settings, clock: Clock
    ) -> None:
        self._ledger = ledger
        self._leases = leases
        self._progress = progress
        self._guard = guard
        self._settings = settings
        self._clock = clock

    def begin(self, run_id: str, lanes: Collection[Lane]) -> Attempt | None:
        """Lease the run if it may start. An edit may have moved it out of `lanes` since the wake-up was sent."""

        def may_start(run: Run, leases: Mapping[str, Lease]) -> bool:
            # A pause and lateness are left to the attempt, which records them on the run.
            verdict = admission(run, Capacity(self._clock(), self._settings.clones.total_slots, leases))
            return run.lane in lanes and verdict in ("ready", "too late")

        taken = self._ledger.take_if(run_id, may_start) if self._guard.may_begin() else None
        if taken is None:
            return None
        return Attempt(*taken, self._ledger, self._leases, self._progress, self._guard, self._settings)
