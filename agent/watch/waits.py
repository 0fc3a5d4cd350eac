"""Work that has nothing to wait for, and should therefore be gone by the next tick.

The ledger does not say when a slot came free, a lease ran out or a pause ended. So each wait has a name that changes
as soon as the work moves, and the watcher notes when it first saw that name.
"""

from collections import Counter
from datetime import datetime, time, timedelta
from typing import Literal

from agent.core.clock import at
from agent.core.run import CLONE_LANES, Run, has_room
from agent.watch.facts import Day, Facts

PLAN_GRACE = timedelta(minutes=30)
SETBACKS_OF_AN_OUTAGE = 4  # fewer in a row are a blip
_SLOWEST_DIGEST_TICKS = 120  # twice the gap between digests once the day's cap on mail is reached

PlanState = Literal["planned", "off", "not due", "paused", "waiting for budget", "being made", "failing", "missing"]


def waits(facts: Facts, now: datetime) -> dict[str, str]:
    """The name of each wait, by what is waiting."""
    found = {}
    if run := next_run(facts, now):
        found["runs"] = f"{run.id} {run.attempts} {run.not_before}"
    if facts.unsettled:
        found["settle"] = f"settle {facts.unsettled[0].id}"
    if facts.oldest_letter:
        found["outbox"] = f"outbox {facts.oldest_letter}"
    elif facts.oldest_notice and now - facts.oldest_notice > _SLOWEST_DIGEST_TICKS * facts.settings.tick:
        found["outbox"] = f"notice {facts.oldest_notice}"
    if "audit" in facts.troubles:  # a failed one is tried again at every tick
        found["audit"] = "audit"
    for day in facts.days:
        if plan_state(facts, day, now) == "missing":
            found[str(day.date)] = f"plan {day.date}"
    return found


def next_run(facts: Facts, now: datetime) -> Run | None:
    """The head of the queue. Those behind it are only waiting their turn."""
    clones = facts.settings.clones
    busy = Counter(lease.lane for lease in facts.leases.values())
    held = facts.paused or "model" in facts.holds
    ready = (
        run
        for run in facts.owed
        if run.subject not in facts.leases
        and not (run.is_cooling(now) or run.is_too_late(now) or (held and run.lane in CLONE_LANES))
        and has_room(run.lane, busy, clones.slots * clones.workers)
    )
    return min(ready, key=lambda run: (run.rank, run.due), default=None)


def plan_state(facts: Facts, day: Day, now: datetime) -> PlanState:
    if day.is_planned:
        return "planned"
    if not facts.settings.plan.enabled:
        return "off"
    if facts.paused:
        return "paused"
    owed = [run for run in day.runs if run.outcome is None]
    if any(run.waiting.startswith("budget") for run in owed):
        return "waiting for budget"
    if not _is_due(facts, day, now):
        return "being made" if owed else "not due"
    if any(run.outcome or run.setbacks >= SETBACKS_OF_AN_OUTAGE for run in day.runs):
        return "failing"
    return "being made" if owed else "missing"


def _is_due(facts: Facts, day: Day, now: datetime) -> bool:
    plan, zone = facts.settings.plan, facts.settings.zone
    local = now.astimezone(zone)
    if day.date > local.date():
        return now >= at(local.date(), plan.at, zone) + PLAN_GRACE
    # Outside the window nothing backfills, so a day that was never tried (a fresh install) is no fault.
    return bool(day.runs) or plan.window[0] <= time(local.hour, local.minute) <= plan.window[1]
