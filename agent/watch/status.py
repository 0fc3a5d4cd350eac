"""How Morrow is doing, for `/health`, the page, `morrow status` and the control word `status`."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal

from agent.core.errors import Outage
from agent.core.settings import Settings
from agent.store.connection import Store
from agent.store.leases import Leases
from agent.store.spend import Spend
from agent.store.vitals import Vitals
from agent.text.strings import escape_markdown
from agent.watch.checks import DEAD_TICKS
from agent.watch.health import Health, health
from agent.watch.lines import Watched
from agent.watch.snapshot import Snapshot, take_snapshot
from agent.watch.stalled import plan_state
from agent.watch.state import WatchState, WatchStateFile

_WATCHDOG_WITHIN = timedelta(hours=1)
_LOST_ALERT_MEMORY = timedelta(days=7)
_WATCHER_WITHIN = timedelta(minutes=1)


@dataclass(frozen=True)
class Status:
    """With Redis down, plans, counts and spend are empty."""

    snapshot: Snapshot
    health: Health
    warnings: list[str]
    plans: dict[str, dict[str, str]] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    spend: dict[str, Decimal] = field(default_factory=dict)

    def as_json(self) -> dict[str, object]:
        return self.health.for_owner() | {
            "plans": self.plans,
            "runs": self.counts,
            "spend": {name: float(dollars) for name, dollars in self.spend.items()},
            "warnings": self.warnings,
        }

    def headline(self, settings: Settings) -> str:
        return settings.translate("health.headline", state=_state_in_words(self.health.state, settings))

    def summary(self, settings: Settings) -> list[str]:
        lines = [
            settings.translate("health.plan_for", day=plan["date"], state=_state_in_words(plan["state"], settings))
            for plan in self.plans.values()
        ]
        if self.counts:
            lines.append(settings.translate("health.counts", **self.counts))
        if self.spend:
            lines.append(settings.translate("health.spent", **self.spend))
        return lines


class StatusReader:
    """Give it a store with a short timeout: it must answer while Redis hangs."""

    def __init__(self, settings: Settings, store: Store, watched: Watched) -> None:
        self._settings = settings
        self._store = store
        self._watched = watched
        self._file = WatchStateFile.in_home(settings.home)

    def snapshot(self) -> Snapshot:
        return take_snapshot(self._settings, self._store, self._watched.steps, self._file.read())

    def health(self) -> Health:
        return health(self.snapshot(), self._watched)

    def read(self) -> Status:
        snapshot = self.snapshot()
        verdict, warnings = health(snapshot, self._watched), self._route_warnings(self._file.read())
        if verdict.has_redis:
            plans = {
                name: {"date": str(day.date), "state": plan_state(snapshot, day)}
                for name, day in zip(("today", "tomorrow"), snapshot.days, strict=True)
            }
            with suppress(Outage):  # the next reading names Redis
                warnings += self._watch_warnings()
                return Status(snapshot, verdict, warnings, plans, _counts(snapshot), self._spend())
        return Status(snapshot, verdict, warnings)

    def markdown(self) -> str:
        status, settings = self.read(), self._settings
        faults = [" ".join((check.detail, escape_markdown(check.cause), check.fix)) for check in status.health.faults]
        lines = [*faults, *status.summary(settings), *status.warnings]
        return f"**{status.headline(settings)}**\n\n" + "\n".join(f"- {line}" for line in lines)

    def _spend(self) -> dict[str, Decimal]:
        spend, budget = Spend(self._store, Leases(self._store, self._settings.lease)), self._settings.spending
        today = self._settings.date_at(self._store.clock())
        return {
            "today": spend.of_day(today),
            "daily_cap": budget.daily_usd,
            "month": spend.of_month(today),
            "monthly_cap": budget.monthly_usd,
        }

    def _route_warnings(self, state: WatchState) -> list[str]:
        settings, now, codes = self._settings, self._store.clock(), []
        retried = any(delivery.tries > 1 for message in state.messages for delivery in message.owed.values())
        if not settings.alerts.urls:
            codes.append("health.warn_no_route")
        elif retried or (state.gave_up and now - state.gave_up < _LOST_ALERT_MEMORY):
            codes.append("health.warn_undelivered")
        failing = state.heartbeat_failing_since
        if settings.heartbeat.url and failing and now - failing > DEAD_TICKS * settings.tick:
            codes.append("health.warn_heartbeat")
        return [settings.translate(code) for code in codes]

    def _watch_warnings(self) -> list[str]:
        def seen(name: str, within: timedelta) -> bool:
            last = Vitals(self._store).last_success(name)
            return last is not None and self._store.clock() - last <= within

        warnings = []
        if not seen("watcher", _WATCHER_WITHIN):
            warnings.append(self._settings.translate("health.warn_no_watcher"))
        if not self._settings.heartbeat.url and not seen("watched", _WATCHDOG_WITHIN):
            warnings.append(self._settings.translate("health.warn_unwatched"))
        return warnings


def _state_in_words(state: str, settings: Settings) -> str:
    return settings.translate(f"health.is_{state.replace(' ', '_')}")


def _counts(snapshot: Snapshot) -> dict[str, int]:
    holders = {lease.holder for lease in snapshot.leases.values()}
    owed = [run for run in snapshot.owed if run.lane != "control"]  # or the control word `status` would count itself
    running = sum(run.id in holders for run in owed)
    return {"owed": len(owed), "running": running, "unsettled": len(snapshot.unsettled)}
