"""The caps, and what happens to a run that meets one."""

import asyncio
import time
from datetime import timedelta
from decimal import Decimal

from agent.core.run import Run
from agent.runs.interrupts import Ended, Waiting
from agent.store.leases import Lease
from agent.store.spend import Hold, Shortfall
from agent.wiring import Services

_PLANNERS_SHARE = Decimal("0.5")  # dollars kept back for the evening's plan; a third of a smaller cap
_OVERRUNS_A_RUN = 3  # however dear one call was, later runs still get this many
_RETRIES_BETWEEN_LOOKS = 5
_POLL_SECONDS = 0.1


def background_cap(services: Services) -> Decimal:
    """What planned tasks, follow-ups and outsiders' mail may use of a day."""
    return services.settings.budget.daily_usd * 2 / 3


def caps_for(services: Services, run: Run | None) -> dict[str, Decimal]:
    budget = services.settings.budget
    kept = Decimal(0)
    if services.settings.plan.enabled and not (run and run.day):
        plans = services.ledger.line(f"plan:{services.today() + timedelta(days=1)}")
        if not any(plan.outcome == "done" for plan in plans):
            kept = min(budget.daily_usd / 3, budget.monthly_usd / 3, _PLANNERS_SHARE)
    caps = {"day": budget.daily_usd - kept, "month": budget.monthly_usd - kept, "run": budget.run_usd}
    if run and not run.for_owner and not run.day:
        caps["background"] = background_cap(services)
    return caps


def note_overrun(services: Services, model: str, cost: Decimal) -> None:
    """Claude sets no bound on what a search returns, so a call can cost more than was held for it."""
    dearest = max(overrun(services, None, model), min(cost, services.settings.budget.run_usd / _OVERRUNS_A_RUN))
    services.flags.set(f"overrun:{services.today()}:{model}", str(dearest), timedelta(days=2))


def overrun(services: Services, run: Run | None, model: str) -> Decimal:
    """The least to hold for a call once one has overrun today. The planner has no web, and must fit in its share."""
    return Decimal(0 if run and run.day else services.flags.value(f"overrun:{services.today()}:{model}") or 0)


async def reserve(services: Services, lease: Lease, run: Run | None, least: Decimal, most: Decimal) -> Hold:
    patience = time.monotonic() + services.settings.loop.lease_seconds
    while True:
        held = services.spend.reserve(lease, services.today(), least, most, caps_for(services, run))
        if isinstance(held, Hold):
            return held
        if not held.in_flight:
            raise _at_the_cap(services, held)
        if held.cap != "run" and time.monotonic() > patience:
            raise Waiting("budget: other calls hold what is left", services.clock() + services.settings.tick)
        await asyncio.sleep(_POLL_SECONDS)


def _at_the_cap(services: Services, shortfall: Shortfall) -> Ended | Waiting:
    settings, today = services.settings, services.today()
    budget, say = settings.budget, settings.say
    if shortfall.cap == "run":
        return Ended("failed", f"It reached the cap on money for one run, ${budget.run_usd} (budget.run_usd).")
    if shortfall.cap == "month":
        period = f"{today:%Y-%m}"
        text = say(
            f"This month's budget of ${budget.monthly_usd} (budget.monthly_usd) is used up. Work waits.",
            f"本月预算 ${budget.monthly_usd}（budget.monthly_usd）已用完，任务将等待。",
        )
    else:
        period = str(today)
        text = say(
            f"Today's budget of ${budget.daily_usd} (budget.daily_usd) has reached its cap. Planned tasks wait; "
            "your own mail and tasks use what little is left, and tomorrow is still planned.",
            f"今日预算 ${budget.daily_usd}（budget.daily_usd）已到上限。计划任务将等待；"
            "你的邮件和任务可使用剩余部分，明天的计划照常生成。",
        )
    pause = _RETRIES_BETWEEN_LOOKS * settings.retry
    services.notices.tell(f"budget:{period}", text)
    services.vitals.hold_off("budget", shortfall.cap, 2 * pause)
    return Waiting(f"budget: the {shortfall.cap} cap is reached", services.clock() + pause)
