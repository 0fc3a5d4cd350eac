"""What the first page shows."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal

from agent.agenda.timers import Timer
from agent.core.clock import day_span
from agent.core.settings import Settings
from agent.core.state import State
from agent.messaging.approvals import Approval
from agent.store.flags import Flags
from agent.store.ledger import Ledger
from agent.store.spend import Spend
from agent.watch.health import Health
from agent.watch.snapshot import PlanDay, read_plan_day
from agent.web.calendar_cache import Listing
from agent.web.views.timeline import Day

DAYS_SHOWN = 30


@dataclass(frozen=True)
class PlanCell:
    day: date
    state: str  # "planned", "backfilled", "pending", "broken" or "off"
    run_id: str


@dataclass(frozen=True)
class Spending:
    days: dict[date, Decimal]  # oldest first
    month: Decimal


@dataclass
class Overview:
    health: Health
    seen: Listing
    state: State = field(default_factory=State)
    days: list[Day] = field(default_factory=list)
    chain: list[PlanCell] | None = None
    spending: Spending | None = None
    timers: list[Timer] | None = None
    held: list[Approval] | None = None


def spending(spend: Spend, today: date) -> Spending:
    return Spending({day: spend.of_day(day) for day in _days_until(today)}, spend.of_month(today))


def plan_history(
    ledger: Ledger, flags: Flags, settings: Settings, today: date, installed: datetime | None
) -> list[PlanCell]:
    def is_expected(day: date) -> bool:
        return bool(settings.plan.enabled and installed and installed < day_span(day, settings.zone)[1])

    return [_cell(read_plan_day(day, ledger, flags), is_expected(day), today) for day in _days_until(today)]


def _days_until(today: date) -> list[date]:
    return [today - timedelta(days=back) for back in reversed(range(DAYS_SHOWN))]


def _cell(day: PlanDay, expected: bool, today: date) -> PlanCell:
    done = [run for run in day.runs if run.outcome == "done"]
    if day.verdict == "backfilled" or (done and done[-1].trigger == "backfill"):
        state = "backfilled"
    elif day.is_planned:
        state = "planned"
    elif any(run.outcome is None for run in day.runs):
        state = "pending"
    elif day.runs or (expected and day.date < today):
        state = "broken"
    else:
        state = "pending" if expected else "off"
    return PlanCell(day.date, state, (done or day.runs)[-1].id if day.runs else "")
