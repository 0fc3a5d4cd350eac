"""The caps on spending, and what happens to a run that meets one."""

import asyncio
import time
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

from agent.core.clock import Clock
from agent.core.run import BUDGET_CAP, BUDGET_IN_FLIGHT, Run
from agent.core.settings import Settings
from agent.runs.interrupts import Ended, Waiting
from agent.store.flags import Flags
from agent.store.leases import Lease
from agent.store.ledger import Ledger
from agent.store.notices import Notices
from agent.store.spend import Hold, Spend
from agent.store.vitals import Vitals
from agent.text.catalog import reason

_PLANNERS_SHARE = Decimal("0.5")  # dollars kept back for the evening's plan; a third of a smaller cap
_OVERRUNS_A_RUN = 3  # however expensive one call was, later runs still get this many
_RETRIES_AT_A_CAP = 5
_POLL_SECONDS = 0.1


class Budget:
    """`run` is None for a call that a command makes."""

    def __init__(
        self,
        spend: Spend,
        ledger: Ledger,
        flags: Flags,
        notices: Notices,
        vitals: Vitals,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._spend = spend
        self._ledger = ledger
        self._flags = flags
        self._notices = notices
        self._vitals = vitals
        self._settings = settings
        self._clock = clock

    def left_for_background(self, day: date) -> Decimal:
        of_day = self._settings.spending.background_usd - self._spend.of_day(day, "background")
        return max(Decimal(0), min(of_day, self._settings.spending.monthly_usd - self._spend.of_month(day)))

    async def reserve(self, lease: Lease, run: Run | None, item: str, least: Decimal, most: Decimal) -> Hold:
        """`item` names a model or a paid service. Raises Ended or Waiting at a cap."""
        if not (run and run.day):  # the planner has no web search, and must fit in its share
            overrun = self._overrun(item)
            least, most = max(least, overrun), max(most, overrun)
        deadline = time.monotonic() + self._settings.loop.lease_seconds
        while True:
            held = self._spend.reserve(lease, self._today(), least, most, self._caps(run))
            if isinstance(held, Hold):
                return held
            if not held.in_flight:
                raise self._at_the_cap(held.cap)
            if held.cap != "run" and time.monotonic() > deadline:
                raise Waiting(reason(BUDGET_IN_FLIGHT), self._clock() + self._settings.tick)
            await asyncio.sleep(_POLL_SECONDS)

    def settle(self, item: str, hold: Hold, cost: Decimal, *, confirmed: bool = True) -> None:
        self._spend.settle(hold, cost, unconfirmed_on=None if confirmed else self._today())
        if cost > hold.amount:  # nothing bounds what a provider's search returns, so hold as much from now on
            largest = max(self._overrun(item), min(cost, self._settings.budget.run_usd / _OVERRUNS_A_RUN))
            self._flags.set(f"overrun:{self._today()}:{item}", str(largest), timedelta(days=2))

    def _overrun(self, item: str) -> Decimal:
        return Decimal(self._flags.value(f"overrun:{self._today()}:{item}") or 0)

    def _caps(self, run: Run | None) -> dict[str, Decimal]:
        budget, kept = self._settings.spending, Decimal(0)
        if self._settings.plan.enabled and not (run and run.day):
            plans = self._ledger.line(f"plan:{self._today() + timedelta(days=1)}")
            if not any(plan.outcome == "done" for plan in plans):
                kept = min(budget.daily_usd / 3, budget.monthly_usd / 3, _PLANNERS_SHARE)
        caps = {"day": budget.daily_usd - kept, "month": budget.monthly_usd - kept, "run": budget.run_usd}
        if run and not run.for_owner and not run.day:
            caps["background"] = self._settings.spending.background_usd
        return caps

    def _at_the_cap(self, cap: str) -> Ended | Waiting:
        budget, translate, today = self._settings.spending, self._settings.translate, self._today()
        if cap == "run":
            return Ended("failed", reason("clones.run_cap", dollars=str(budget.run_usd)))
        if cap == "month":
            self._notices.tell(f"budget:{today:%Y-%m}", translate("clones.month_cap", dollars=budget.monthly_usd))
        else:
            self._notices.tell(f"budget:{today}", translate("clones.day_cap", dollars=budget.daily_usd))
        pause = _RETRIES_AT_A_CAP * self._settings.retry
        self._vitals.hold_off("budget", cap, 2 * pause)
        return Waiting(reason(BUDGET_CAP, cap=cap), self._clock() + pause)

    def _today(self) -> date:
        return self._settings.date_at(self._clock())


@dataclass(frozen=True)
class RunAllowance:
    """The budget as one lease holder draws on it."""

    budget: Budget
    lease: Lease
    run: Run | None

    async def reserve(self, item: str, least: Decimal, most: Decimal) -> Hold:
        return await self.budget.reserve(self.lease, self.run, item, least, most)

    def settle(self, item: str, hold: Hold, cost: Decimal, *, confirmed: bool = True) -> None:
        self.budget.settle(item, hold, cost, confirmed=confirmed)
