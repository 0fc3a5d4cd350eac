"""One attempt at a run: what the work may ask for while it holds the lease."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from agent.agenda.markers import edition_of
from agent.agenda.task import Task
from agent.core.errors import Outage
from agent.core.mailbox import ACTING
from agent.core.run import Run
from agent.runs.interrupts import Waiting
from agent.runs.reread import reread_task
from agent.store.leases import Lease
from agent.store.progress import Effect
from agent.wiring import Services

T = TypeVar("T")
_LEASES_OF_PATIENCE = 10


class Attempt:
    def __init__(self, services: Services, run: Run, lease: Lease) -> None:
        self.services = services
        self.settings = services.settings
        self.run = run
        self.lease = lease
        self.task: Task | None = None
        self.page = ""  # the text that `verify:` has just seen
        self._marked = False

    def with_retries(self, write: Callable[[], T]) -> T:
        """Wait out a restart of Redis, so that it costs neither an attempt nor a reply that was paid for."""
        patience = stop_after_delay(_LEASES_OF_PATIENCE * self.settings.lease)
        backoff = wait_exponential(multiplier=0.05, max=1)
        return Retrying(retry=retry_if_exception_type(Outage), stop=patience, wait=backoff, reraise=True)(write)

    def save(self, **changes: object) -> None:
        if self.run.but(**changes) != self.run:
            self.run = self.with_retries(lambda: self.services.ledger.save(self.lease, release=False, **changes))

    def expose(self) -> None:
        self.save(grant=self.run.grant.after_outside_text())

    def check_not_paused(self) -> None:
        if self.run.lane not in ("command", "control") and self.services.pause.is_on():
            raise Waiting("paused")

    def effects(self) -> dict[str, Effect]:
        return self.services.progress.effects(self.run.keys)

    def record(self, key: str, effect: Effect) -> None:
        noted = effect.model_copy(update={"exposed": effect.exposed or self.run.grant.exposed, "run": self.run.id})
        self.with_retries(lambda: self.services.progress.save_effect(self.lease, self.run.keys, key, noted))

    def once(self, key: str, kind: str, summary: str, do: Callable[[], str]) -> str:
        """Cause an effect whose key makes it safe to repeat after a crash."""
        if (earlier := self.services.progress.effect(self.run.keys, key)) and earlier.state == "done":
            self.record(key, earlier)
            return earlier.result
        self.before_effect()
        result = do()
        self.record(key, Effect(kind=kind, summary=summary, result=result))
        return result

    def before_effect(self) -> None:
        """The last look: raises unless the run is still wanted, as it was read, and still ours."""
        services, run = self.services, self.run
        self.check_not_paused()
        event = reread_task(services, run, services.calendar.get(run.event_id)).event if run.event_id else None
        if event and edition_of(event) != run.edition:
            raise Waiting("the event was edited")
        services.leases.renew(self.lease)
        if self._marked:
            return
        # The ledger first: a mark that the ledger does not know of means that Redis was wiped.
        self.save(started=True, acted=True)
        if event:
            services.flags.set(f"acting:{event.id}", run.keys)
            services.writer.mark(event, run.root)
        elif run.message_id:
            services.mailbox.label([run.message_id], add=[ACTING])
        self._marked = True
