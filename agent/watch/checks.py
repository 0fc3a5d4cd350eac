"""The lines of health that every installation has. Each red one says what to do."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from agent.core.channel import ALL_CHANNELS
from agent.core.run import CLONE_LANES
from agent.core.settings import Settings
from agent.core.wakeups import UPKEEP_STEPS, delivery_step, settling_step
from agent.store.vitals import Trouble
from agent.text.catalog import Reason, reason, verbatim
from agent.watch.lines import CLONES, TICK, Check, Severity, Step
from agent.watch.snapshot import Snapshot
from agent.watch.stalled import SETBACKS_OF_AN_OUTAGE, next_run, plan_state, stalls

DEAD_TICKS = 3
LEAST_FREE_BYTES = 200_000_000
_BACKLOG_TICKS = 5  # the outbox itself takes four to account for a lost draft
_SHORTEST_BACKLOG = timedelta(seconds=15)
# Only a call proves the model, so with no run to make one, old trouble is forgotten after this long.
_OUTAGE_MEMORY_TICKS = 60
_REFUSAL_MEMORY = timedelta(days=1)


def local_time(when: datetime, settings: Settings) -> str:
    return f"{when.astimezone(settings.zone):%Y-%m-%d %H:%M:%S}"


class Checks:
    def __init__(self, snapshot: Snapshot, accounts: Mapping[str, Reason]) -> None:
        self._seen = snapshot
        self._accounts = accounts
        self._now = snapshot.now
        self._settings = snapshot.settings
        self._stalled_for = {
            what: snapshot.now - snapshot.waiting_since.get(stall, snapshot.now)
            for what, stall in stalls(snapshot).items()
        }

    def __iter__(self) -> Iterator[Check]:
        if problem := self._seen.state_problem:
            yield self._red("state", reason("health.state"), Trouble(cause=verbatim(problem)), Severity.STOPPED, False)
        if problem := self._seen.redis_problem:
            trouble = Trouble(cause=verbatim(problem), fix=reason("health.fix_redis"))
            yield self._red("redis", reason("health.redis"), trouble, Severity.STOPPED)
        else:
            yield (loop := self._step(TICK))
            if loop.ok:  # without it they are all stale, for the one reason
                yield from map(self._step, self._seen.steps)
            yield from self._sign_ins()
            yield self._model()
            yield self._plan(loop.ok)
            yield self._runs()
            yield from self._backlogs()
        yield self._disk()

    def _green(self, name: str, detail: Reason) -> Check:
        return Check(name, True, self._settings.translate(detail))

    def _red(
        self,
        name: str,
        detail: Reason,
        why: Trouble | Reason | None,
        severity: Severity = Severity.BACKLOG,
        clears_on_start: bool = True,
    ) -> Check:
        """`why` is the recorded failure or else the next step. With neither, a process has stopped."""
        words = self._settings.translate
        fix, cause = words("health.fix_restart"), ""
        if isinstance(why, Trouble):
            fix, cause = words(why.fix or "health.fix_doctor"), words(why.cause)
        elif why:
            fix = words(why)
        return Check(name, False, words(detail), fix, cause, severity, clears_on_start)

    def _step(self, step: Step) -> Check:
        last = self._seen.successes.get(step.name)
        # With every slot busy, the clones worker shows itself only when it renews a lease.
        limit = DEAD_TICKS * self._settings.tick + (self._settings.lease / 4 if step == CLONES else timedelta(0))
        if last and self._now - last <= limit:
            return self._green(step.name, reason("health.works", what=step.label))
        detail = reason("health.never_worked", what=step.label)
        if last:
            detail = reason("health.stopped", what=step.label, since=local_time(last, self._settings))
        return self._red(step.name, detail, self._seen.troubles.get(step.name), step.severity)

    def _sign_ins(self) -> Iterator[Check]:
        # Only the steps of every tick: they clear their trouble as soon as the account works again.
        troubles = (self._seen.troubles.get(step.name) for step in self._seen.steps)
        refusals = {trouble.refused_by: trouble for trouble in troubles if trouble and trouble.refused_by}
        steps = {step.name for step in self._seen.steps}
        for account in {**self._accounts, **refusals}:
            name = f"{account}-sign-in" if account in steps else account
            label = self._accounts.get(account, verbatim(account))
            if account in refusals:
                detail = reason("health.refused", who=label)
                yield self._red(name, detail, refusals[account], Severity.SERVICE, clears_on_start=False)
            else:
                yield self._green(name, reason("health.not_refused", who=label))

    def _model(self) -> Check:
        trouble = self._seen.troubles.get("model")
        if trouble and trouble.refused_by:
            last = max(filter(None, (trouble.since, self._last_setback(1))))
            if self._now - last < _REFUSAL_MEMORY:
                return self._red("model", reason("health.model_refuses"), trouble, Severity.MODEL, False)
        elif trouble:
            # One call that hangs for the whole timeout has held work up for as long as several that fail.
            setback = self._last_setback(1 if trouble.cause.code == "models.timed_out" else SETBACKS_OF_AN_OUTAGE)
            if setback and self._now - setback < _OUTAGE_MEMORY_TICKS * self._settings.tick:
                trouble = trouble.model_copy(update={"fix": trouble.fix or reason("health.fix_model_down")})
                return self._red("model", reason("health.model_down"), trouble, Severity.MODEL, False)
        return self._green("model", reason("health.model_ok"))

    def _last_setback(self, in_a_row: int) -> datetime | None:
        runs = (run for run in (*self._seen.owed, *self._seen.recently_ended) if run.lane in CLONE_LANES)
        return max(
            (run.ended or self._now for run in runs if run.outcome != "done" and run.setbacks >= in_a_row), default=None
        )

    def _is_stalled(self, what: str, limit: timedelta) -> bool:
        return self._stalled_for.get(what, timedelta(0)) > limit

    def _plan(self, loop_works: bool) -> Check:
        for day in self._seen.days:
            state, date = plan_state(self._seen, day), str(day.date)
            overdue = not loop_works or self._is_stalled(date, DEAD_TICKS * self._settings.tick)
            if state == "failing" or (state == "missing" and overdue):
                return self._red("plan", reason("health.no_plan", day=date), reason("health.fix_plan", day=date))
        return self._green("plan", reason("health.plan_ok"))

    def _runs(self) -> Check:
        if self._is_stalled("runs", DEAD_TICKS * self._settings.tick) and (run := next_run(self._seen)):
            return self._red("runs", reason("health.run_overdue", run=run.id), None)
        return self._green("runs", reason("health.runs_ok"))

    def _backlogs(self) -> Iterator[Check]:
        limit, troubles = max(_BACKLOG_TICKS * self._settings.tick, _SHORTEST_BACKLOG), self._seen.troubles
        doctor = reason("health.fix_doctor")
        if self._is_stalled("settle", limit):
            run = self._seen.unsettled[0]
            why = troubles.get(settling_step(run), doctor)
            yield self._red("settle", reason("health.unsettled", run=run.id), why)
        else:
            yield self._green("settle", reason("health.settle_ok"))
        if self._is_stalled("outbox", limit):
            why = next((troubles[step] for step in map(delivery_step, ALL_CHANNELS) if step in troubles), doctor)
            yield self._red("outbox", reason("health.outbox_stuck"), why)
        else:
            yield self._green("outbox", reason("health.outbox_ok"))
        for name in UPKEEP_STEPS:
            if self._is_stalled(name, limit):
                yield self._red(name, reason(f"health.failing_{name}"), troubles[name])

    def _disk(self) -> Check:
        if self._seen.free_bytes >= LEAST_FREE_BYTES:
            return self._green("disk", reason("health.disk_ok"))
        detail = reason("health.disk_full", megabytes=self._seen.free_bytes // 1_000_000)
        return self._red("disk", detail, reason("health.fix_disk"), Severity.WARNING, clears_on_start=False)
