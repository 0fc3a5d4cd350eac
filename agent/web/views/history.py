"""The last thirty days: whether each was planned, and what it cost."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Literal

from agent.core.clock import day_span
from agent.core.settings import Settings
from agent.knowledge.layout import DAYS
from agent.store.flags import Flags
from agent.store.ledger import Ledger
from agent.store.progress import Progress
from agent.store.spend import Spend
from agent.watch.snapshot import PlanDay, read_plan_day

DAYS_SHOWN = 30

PlanMark = Literal["planned", "backfilled", "empty", "pending", "broken", "off"]


@dataclass(frozen=True)
class Spending:
    days: dict[date, Decimal]  # oldest first
    month: Decimal
    background: Decimal  # today's, by Morrow's own work


def spending(spend: Spend, today: date) -> Spending:
    days = {day: spend.of_day(day) for day in _days_until(today)}
    return Spending(days, spend.of_month(today), spend.of_day(today, "background"))


class PlanHistory:
    def __init__(self, ledger: Ledger, flags: Flags, progress: Progress, settings: Settings) -> None:
        self._ledger = ledger
        self._flags = flags
        self._progress = progress
        self._settings = settings

    def until(self, today: date, installed: datetime | None) -> dict[date, PlanMark]:
        days = (read_plan_day(day, self._ledger, self._flags) for day in _days_until(today))
        return {day.date: self._mark(day, today, installed) for day in days}

    def _mark(self, day: PlanDay, today: date, installed: datetime | None) -> PlanMark:
        backfills = {run.id for run in day.runs if run.trigger == "backfill"}
        if any(run.outcome == "done" and run.id in backfills for run in day.runs):
            written = self._progress.effects(f"plan:{day.date}").values()
            if any(effect.run in backfills for effect in written):
                return "backfilled"
            return "planned" if written else "empty"
        if day.is_planned:
            return "backfilled" if day.verdict == "backfilled" else "planned"
        if day.runs:
            return "pending" if any(run.outcome is None for run in day.runs) else "broken"
        if (self._settings.home / "vault" / f"{DAYS}{day.date}.md").exists():
            return "planned"  # Redis was wiped since, but each finished plan leaves this note
        if self._settings.plan.enabled and installed and installed < day_span(day.date, self._settings.zone)[1]:
            return "broken" if day.date < today else "pending"
        return "off"


def _days_until(today: date) -> list[date]:
    return [today - timedelta(days=back) for back in reversed(range(DAYS_SHOWN))]
