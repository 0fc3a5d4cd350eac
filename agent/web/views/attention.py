"""Work that needs the owner, from any day: what went wrong, and what is owed but not moving."""

import threading
from dataclasses import dataclass
from datetime import datetime, timedelta

from agent.core.run import BUDGET_CAP, WATCHING, Run
from agent.core.settings import Settings
from agent.policy.admission import admission
from agent.runs.retry import obstacle
from agent.store.flags import Flags
from agent.store.ledger import Ledger
from agent.text.catalog import Reason, reason, verbatim
from agent.watch.checks import DEAD_TICKS
from agent.watch.snapshot import Snapshot
from agent.web.views.entries import PROBLEMS

_DISMISSED_UNTIL = "dismissed-until"
_OVERLAP = timedelta(minutes=10)  # an outcome is saved a little after its time, and later still if Redis restarts


@dataclass(frozen=True)
class Advice:
    run: Run
    cause: Reason
    next_step: Reason
    can_retry: bool = False


class Failures:
    """The runs that ended badly, and that nothing has since put right and the owner has not dismissed.

    The first page asks every few seconds, so this remembers what it has seen and reads only the runs that are new.
    """

    def __init__(self, ledger: Ledger, flags: Flags) -> None:
        self._ledger = ledger
        self._flags = flags
        self._lock = threading.Lock()
        self._by_subject: dict[str, str] = {}
        self._read_until: datetime | None = None

    def open(self, now: datetime) -> list[Run]:
        """Newest first."""
        with self._lock:
            since = min(self._read_until, now) - _OVERLAP if self._read_until else None
            for run in reversed(self._ledger.ended(since, limit=-1)):
                self._note(run)
            self._read_until = now
            cleared = self._flags.value_as_time(_DISMISSED_UNTIL)
            runs = [
                run
                for run in self._ledger.many(list(self._by_subject.values()))
                if run and run.ended and not run.successor and not (cleared and run.ended <= cleared)
                if not self._flags.get(f"dismissed:{run.id}")
            ]
            self._by_subject = {run.subject: run.id for run in runs}
        return sorted(runs, key=lambda run: (run.ended, run.due), reverse=True)

    def dismiss(self, run_id: str) -> None:
        self._flags.set(f"dismissed:{run_id}")

    def dismiss_until(self, ended: datetime) -> None:
        self._flags.set(_DISMISSED_UNTIL, ended.isoformat())

    def _note(self, run: Run) -> None:
        if run.trigger == "preview":  # whoever asked for it saw how it ended
            return
        if run.outcome in PROBLEMS and not (run.outcome == "refused" and run.quiet):  # quiet: a stranger's invitation
            self._by_subject[run.subject] = run.id
        else:
            self._by_subject.pop(run.subject, None)


def advice_on_failure(run: Run, now: datetime) -> Advice:
    cause = run.error_reason or verbatim("")
    if run.outcome == "refused":
        return Advice(run, cause, reason("page.next_correct" if run.event_id else "page.next_resend"))
    if why_not := obstacle(run, now):
        return Advice(run, cause, reason("page.next_no_retry", cause=why_not))
    may_have_acted = run.acted or run.id != run.root
    return Advice(run, cause, reason("page.next_retry" if may_have_acted else "page.next_retry_fresh"), can_retry=True)


def stuck_runs(snapshot: Snapshot) -> list[Advice]:
    """Oldest first. A run that has only just come due, waits its turn or watches a page is not stuck."""
    settings, now = snapshot.settings, snapshot.now
    return [
        advice
        for run in snapshot.owed
        if run.waits_for(BUDGET_CAP) or now - run.opened > DEAD_TICKS * settings.tick
        if not run.waits_for(WATCHING) and (advice := advice_on_owed(run, snapshot))
    ]


def advice_on_owed(run: Run, snapshot: Snapshot) -> Advice | None:
    if run.is_parked:  # its question has a place of its own, and a third party's answer is not the owner's to give
        return None
    match admission(run, snapshot.capacity):
        case "paused":
            return Advice(run, reason("page.cause_paused"), reason("page.next_resume"))
        case "model on hold":
            return Advice(run, reason("health.model_refuses"), reason("page.next_model"))
        case "cooling down" if run.waits_for(BUDGET_CAP) and run.wait_reason:
            share = exhausted_share(str(run.wait_reason.values.get("cap")), snapshot.settings)
            return Advice(run, share, reason("page.next_budget"))
        case "cooling down" if run.wait_reason and run.not_before:
            next_try = f"{run.not_before.astimezone(snapshot.settings.zone):%H:%M}"
            return Advice(run, run.wait_reason, reason("page.next_try", time=next_try))
        case "ready" if run.wait_reason:  # between two tries
            return Advice(run, run.wait_reason, reason("page.next_try_now"))
        case "ready" if not snapshot.leases:
            return Advice(run, reason("page.cause_no_worker"), reason("health.fix_restart"))
    return None


def exhausted_share(cap: str, settings: Settings) -> Reason:
    """Which part of the budget ran out. The day's total can be well under its cap when one part has."""
    budget = settings.spending
    if cap == "month":
        return reason("page.budget_month", cap=f"{budget.monthly_usd:.2f}")
    if cap == "background":
        return reason("page.budget_background", share=f"{budget.background_usd:.2f}", cap=f"{budget.daily_usd:.2f}")
    return reason("page.budget_day", cap=f"{budget.daily_usd:.2f}")
