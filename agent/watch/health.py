"""Health is finished work, judged from facts and the time. It is never a process answering."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from agent.watch.checks import Check, checks
from agent.watch.facts import Facts, woken_each_tick

State = Literal["healthy", "starting", "paused", "out of budget", "trouble"]
_START_TICKS = 2
_SHORTEST_START = timedelta(seconds=60)
_NOT_EXCUSED_BY_A_START = ("state", "google", "model", "disk")


@dataclass(frozen=True)
class Health:
    healthy: bool  # false while starting: nothing has been proved yet
    state: State
    checks: list[Check]

    @property
    def faults(self) -> list[Check]:
        return [check for check in self.checks if not check.ok]

    def public(self) -> dict[str, object]:
        """What anyone may see."""
        lines = [{"name": each.name, "ok": each.ok, "detail": each.detail, "fix": each.fix} for each in self.checks]
        return {"healthy": self.healthy, "state": self.state, "checks": lines}


def health(facts: Facts, now: datetime) -> Health:
    lines = list(checks(facts, now))
    faults = {check.name for check in lines if not check.ok}
    if not faults:
        return Health(
            True, "paused" if facts.paused else "out of budget" if "budget" in facts.holds else "healthy", lines
        )
    if _is_starting(facts, now) and faults.isdisjoint(_NOT_EXCUSED_BY_A_START):
        wait = facts.settings.say("Morrow is starting. Look again in a moment.", "Morrow 正在启动，请稍后再看。")
        return Health(False, "starting", [check if check.ok else replace(check, fix=wait) for check in lines])
    return Health(False, "trouble", lines)


def has_come_up(facts: Facts) -> bool:
    """Every part has been heard from since the start, whether with a success or a failure."""
    started = facts.started
    if started is None:
        return True
    heard = {name for name, when in facts.successes.items() if when >= started}
    heard |= {name for name, trouble in facts.troubles.items() if trouble.at >= started}
    return heard.issuperset(("tick", *woken_each_tick(facts.settings)))


def _is_starting(facts: Facts, now: datetime) -> bool:
    allowed = max(_START_TICKS * facts.settings.tick, _SHORTEST_START)
    return facts.started is not None and now < facts.started + allowed and not has_come_up(facts)
