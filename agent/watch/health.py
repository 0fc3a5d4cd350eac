"""Health is finished work, judged from a snapshot. It is never a process answering."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

from agent.core.errors import Outage
from agent.core.log import describe
from agent.watch.checks import Checks
from agent.watch.lines import Check, Watched
from agent.watch.snapshot import Snapshot

State = Literal["healthy", "starting", "paused", "out of budget", "trouble"]
_START_TICKS = 2
_SHORTEST_START = timedelta(seconds=60)


@dataclass(frozen=True)
class Health:
    healthy: bool  # false while starting: nothing has been proved yet
    state: State
    checks: list[Check]

    @property
    def faults(self) -> list[Check]:
        return [check for check in self.checks if not check.ok]

    @property
    def has_redis(self) -> bool:
        return all(check.name != "redis" for check in self.faults)

    def public(self) -> dict[str, object]:
        """What anyone may see."""
        return self._as_json("name", "ok", "detail", "fix")

    def for_owner(self) -> dict[str, object]:
        return self._as_json("name", "ok", "detail", "fix", "cause")

    def _as_json(self, *keys: str) -> dict[str, object]:
        checks = [{key: getattr(check, key) for key in keys} for check in self.checks]
        return {"healthy": self.healthy, "state": self.state, "checks": checks}


def health(snapshot: Snapshot, watched: Watched) -> Health:
    checks = [*Checks(snapshot, watched.accounts), *_extra_checks(snapshot, watched)]
    faults = [check for check in checks if not check.ok]
    if not faults:
        state: State = "paused" if snapshot.paused else "out of budget" if "budget" in snapshot.holds else "healthy"
        return Health(True, state, checks)
    if _is_starting(snapshot) and all(check.clears_on_start for check in faults):
        wait = snapshot.settings.translate("health.fix_starting")
        return Health(False, "starting", [check if check.ok else replace(check, fix=wait) for check in checks])
    return Health(False, "trouble", checks)


def _extra_checks(snapshot: Snapshot, watched: Watched) -> Iterator[Check]:
    if snapshot.redis_problem:  # each might wait for Redis in turn, and health is red already
        return
    words = snapshot.settings.translate
    for name, check in watched.extra_checks.items():
        try:
            if line := check(snapshot.now):
                yield line
        except Exception as error:  # a check that could not be made has not passed
            detail, cause = words("health.check_failed", name=name), describe(error)
            yield Check(
                name, False, detail, words("health.fix_doctor"), cause, clears_on_start=isinstance(error, Outage)
            )


def _is_starting(snapshot: Snapshot) -> bool:
    allowed = max(_START_TICKS * snapshot.settings.tick, _SHORTEST_START)
    return snapshot.started is not None and snapshot.now < snapshot.started + allowed and not snapshot.has_come_up
