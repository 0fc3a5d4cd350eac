"""How Morrow is doing, for `/health`, the page, `morrow status` and the owner's `status` mail."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from decimal import Decimal
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from agent.core.clock import Clock
from agent.core.errors import Outage
from agent.core.settings import Settings
from agent.store.connection import Store
from agent.store.spend import Spend
from agent.store.vitals import Vitals
from agent.text.strings import escape_markdown
from agent.watch.facts import Facts, gather
from agent.watch.health import Health, health
from agent.watch.journal import Journal, Message, Record
from agent.watch.waits import plan_state
from agent.wiring import Services

if TYPE_CHECKING:
    from agent.watch.watcher import Watcher

_REDIS_SECONDS = 1
_WATCHED_WITHIN = timedelta(hours=1)
_WATCHER_WITHIN = timedelta(minutes=1)
_CHINESE = {
    "healthy": "正常",
    "starting": "正在启动",
    "paused": "已暂停",
    "out of budget": "预算已用完",
    "trouble": "有故障",
    "planned": "已有计划",
    "off": "计划功能已关闭",
    "not due": "未到计划时间",
    "waiting for budget": "等待预算",
    "being made": "正在生成",
    "failing": "生成失败",
    "missing": "缺失",
}


@dataclass(frozen=True)
class Status:
    """With Redis down, plans, counts and spend are empty."""

    health: Health
    warnings: list[str]
    plans: dict[str, dict[str, str]] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    spend: dict[str, Decimal] = field(default_factory=dict)

    def as_json(self) -> dict[str, object]:
        return asdict(self.health) | {
            "plans": self.plans,
            "runs": self.counts,
            "spend": {name: float(dollars) for name, dollars in self.spend.items()},
            "warnings": self.warnings,
        }

    def headline(self, settings: Settings) -> str:
        return settings.say(f"Morrow: {self.health.state}", f"Morrow：{_CHINESE[self.health.state]}")

    def summary(self, settings: Settings) -> list[str]:
        say = settings.say
        lines = [
            say(f"Plan for {plan['date']}: {plan['state']}", f"{plan['date']} 的计划：{_CHINESE[plan['state']]}")
            for plan in self.plans.values()
        ]
        if self.counts:
            text = say(
                "Runs: {owed} owed, of which {running} running", "任务：{owed} 项待完成，其中 {running} 项进行中"
            )
            lines.append(text.format(**self.counts))
        if self.spend:
            text = say(
                "Spent: ${today:.2f} of ${daily_cap:.2f} today, ${month:.2f} of ${monthly_cap:.2f} this month",
                "花费：今日 ${today:.2f} / ${daily_cap:.2f}，本月 ${month:.2f} / ${monthly_cap:.2f}",
            )
            lines.append(text.format(**self.spend))
        return lines


def health_of(services: Services) -> Health:
    record = Journal.of(services.settings.home).read()
    return health(gather(services.settings, _store(services), record), services.clock())


def status_of(services: Services) -> Status:
    settings, store, record = services.settings, _store(services), Journal.of(services.settings.home).read()
    facts, now = gather(settings, store, record), services.clock()
    verdict, warnings = health(facts, now), _route_warnings(settings, record)
    if not facts.redis_problem:
        with suppress(Outage):
            spend, today = Spend(store, services.leases), services.today()
            return Status(
                verdict,
                warnings + _watch_warnings(settings, store),
                {
                    name: {"date": str(day.date), "state": plan_state(facts, day, now)}
                    for name, day in zip(("today", "tomorrow"), facts.days, strict=True)
                },
                _counts(facts),
                {
                    "today": spend.of_day(today),
                    "daily_cap": settings.budget.daily_usd,
                    "month": spend.of_month(today),
                    "monthly_cap": settings.budget.monthly_usd,
                },
            )
    return Status(verdict, warnings)


def status_text(services: Services) -> str:
    """Markdown."""
    status, settings = status_of(services), services.settings
    faults = [" ".join((check.detail, escape_markdown(check.cause), check.fix)) for check in status.health.faults]
    lines = [*faults, *status.summary(settings), *status.warnings]
    return f"**{status.headline(settings)}**\n\n" + "\n".join(f"- {line}" for line in lines)


def watcher_for(services: Services) -> Watcher:
    from agent.watch.watcher import Watcher

    own = Services(services.settings, services.enqueue, services.clock)  # a Google connection serves one thread
    return Watcher(services.settings, _store(services), partial(_mail, own), services.redact)


def _mail(services: Services, message: Message) -> bool:
    """Sent from here, since the worker that empties the outbox may be what is dead."""
    key, letters = f"alert:{message.key}", services.outgoing
    services.notifier.send(key, message.title, message.body)
    letters.change(key, lambda letter: letter.state == "dropped", state="queued")
    try:
        services.outbox.deliver(key, lambda letter: True)
    except Outage:
        # Left queued, it would go out whenever Gmail is back, however stale by then.
        return not letters.change(key, lambda letter: letter.is_open and not letter.draft_id, state="dropped")
    return True


def _store(services: Services) -> Store:
    return _impatient_store(services.settings.redis_url, services.clock)


@lru_cache(maxsize=4)
def _impatient_store(url: str, clock: Clock) -> Store:
    return Store(url, clock, _REDIS_SECONDS)


def _counts(facts: Facts) -> dict[str, int]:
    holders = {lease.holder for lease in facts.leases.values()}
    owed = [run for run in facts.owed if run.lane != "control"]  # or the `status` mail would count itself
    running = sum(run.id in holders for run in owed)
    return {"owed": len(owed), "running": running, "unsettled": len(facts.unsettled)}


def _route_warnings(settings: Settings, record: Record) -> list[str]:
    if not settings.alerts.urls:
        text = settings.say(
            "alerts.urls is empty, so no alert can reach you while Google or Redis is down.",
            "alerts.urls 为空：Google 或 Redis 出故障时，警报无法送达。",
        )
        return [text]
    if any(delivery.tries > 1 for message in record.messages for delivery in message.owed.values()):
        text = settings.say(
            "An alert has not been delivered. Run `morrow alert test`.", "有警报未能送达。请运行 `morrow alert test`。"
        )
        return [text]
    return []


def _watch_warnings(settings: Settings, store: Store) -> list[str]:
    def seen(name: str, within: timedelta) -> bool:
        last = Vitals(store).last_success(name)
        return last is not None and store.clock() - last <= within

    warnings = []
    if not seen("watcher", _WATCHER_WITHIN):
        text = settings.say(
            "The web app is not running, so no alert or heartbeat is sent.", "网页应用未运行，因此不会发送警报和心跳。"
        )
        warnings.append(text)
    if not settings.heartbeat.url and not seen("watched", _WATCHED_WITHIN):
        text = settings.say(
            "Nothing outside is watching this machine. Set heartbeat.url, or run `morrow watchdog` on another host.",
            "没有外部监控在看守本机。请设置 heartbeat.url，或在另一台主机上运行 `morrow watchdog`。",
        )
        warnings.append(text)
    return warnings
