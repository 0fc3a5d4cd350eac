"""Keep the chain of daily plans going: open the evening's plan, and backfill a day that did not get one."""

from datetime import date, datetime, time, timedelta

from agent.core.clock import Clock, at
from agent.core.log import describe, log, log_and_continue
from agent.core.run import Run
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.pipeline.evening import EveningMessage
from agent.runs.plans import Plans
from agent.runs.reread import ended_earlier, too_late
from agent.store.flags import Flags
from agent.store.ledger import Ledger

_RETRIES_TO_HOLD_OFF = 30  # half an hour
_TRIES_AN_EVENING = 4
_DAY = timedelta(days=1)


class ChainSense:
    """Beat's evening entry and every tick run the same check, so it does no harm if either is late or lost."""

    def __init__(
        self,
        plans: Plans,
        evening: EveningMessage,
        ledger: Ledger,
        flags: Flags,
        state: StateFile,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._plans = plans
        self._evening = evening
        self._ledger = ledger
        self._flags = flags
        self._state = state
        self._settings = settings
        self._clock = clock

    def sense(self) -> None:
        now, settings = self._clock(), self._settings
        owed = self._ledger.owed("plan", "preview")
        for run in owed:
            if run.is_too_late(now):
                self._ledger.change_unleased(run, lambda late: too_late(late).apply(late, now))
        if not settings.plan.enabled or self._state.read().is_paused(now):
            return
        today, local = settings.date_at(now), now.astimezone(settings.zone).time()
        first, last = settings.plan.window
        being_planned = any(run.day == today and run.trigger != "preview" for run in owed)
        if first <= time(local.hour, local.minute) <= last and not being_planned:
            with log_and_continue("the chain check"):  # health reports a day that stays without a plan
                self._backfill_if_short(today, now)
        if now >= self._evening_before(today + _DAY):
            self._ensure_planned(today + _DAY, now)
        elif local < first and self._state.installed(now) < self._evening_before(today):
            self._ensure_planned(today, now)  # down all evening, but the day's slots are still ahead

    def _evening_before(self, day: date) -> datetime:
        return at(day - _DAY, self._settings.plan.at, self._settings.zone)

    def _ensure_planned(self, day: date, now: datetime) -> None:
        fresh = self._plans.new_run(day)
        earlier = self._ledger.line(fresh.id)
        tries = sum(run.opened >= self._evening_before(day) for run in earlier)  # not requests from earlier that day
        if done := next((run for run in earlier if run.outcome == "done"), None):
            if not done.quiet:
                self._evening.send(day)
        elif not earlier and self._plans.planned_events(day):  # Redis was wiped
            self._ledger.open(ended_earlier("done", self._settings).apply(fresh, now))
        elif not earlier:
            self._ledger.open(fresh)
        elif earlier[-1].ended and (not tries or (tries < _TRIES_AN_EVENING and now >= self._next_try(earlier[-1]))):
            self._ledger.reopen(earlier[-1], fresh)

    def _backfill_if_short(self, today: date, now: datetime) -> None:
        flag = f"chain:{today}"
        if self._flags.value(flag) in ("ok", "backfilled", "failed"):
            return
        backfill = self._plans.new_run(today, "backfill")
        tried = self._ledger.line(backfill.id)
        if any(run.outcome == "done" for run in tried):
            self._flags.set(flag, "backfilled")
        elif tried and now < (next_try := self._next_try(tried[-1])):
            self._flags.set(flag, "failed", next_try - now)
        elif not tried and self._has_enough(today):
            self._flags.set(flag, "ok")
        else:
            self._plans.ensure_owed(backfill)

    def _has_enough(self, day: date) -> bool:
        if any(run.outcome == "done" and run.short_on_purpose for run in self._ledger.line(f"plan:{day}")):
            return True
        try:
            return self._plans.count_planned(day) >= self._settings.plan.min_events
        except Exception as error:  # a check that cannot count backfills
            log.warning("the chain check could not count", error=describe(error))
            return False

    def _next_try(self, failed: Run) -> datetime:
        return (failed.ended or self._clock()) + _RETRIES_TO_HOLD_OFF * self._settings.retry
