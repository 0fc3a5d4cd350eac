"""Work that has nothing to wait for, and should therefore be gone by the next tick.

The ledger does not say when a slot came free, a lease ran out or a pause ended. So each stall has an id that changes
as soon as the work moves, and the watcher notes when it first saw that id.
"""

from datetime import time, timedelta
from typing import Literal

from agent.core.clock import at
from agent.core.run import BUDGET_CAP, BUDGET_IN_FLIGHT, CLONE_LANES, Run
from agent.core.wakeups import UPKEEP_STEPS
from agent.policy.admission import runs_to_start
from agent.watch.snapshot import PlanDay, Snapshot

PLAN_GRACE = timedelta(minutes=30)
SETBACKS_OF_AN_OUTAGE = 4  # fewer in a row are a blip
_SLOWEST_DIGEST_TICKS = 120  # twice the gap between digests once the day's cap on messages is reached

PlanState = Literal["planned", "off", "not due", "paused", "waiting for budget", "being made", "failing", "missing"]


def stalls(snapshot: Snapshot) -> dict[str, str]:
    """The id of each stall, by what has stalled."""
    found, notice = {}, snapshot.oldest_notice
    if (run := next_run(snapshot)) and not (snapshot.clones_resting and run.lane in CLONE_LANES):
        found["runs"] = f"{run.id} {run.attempts} {run.not_before}"
    if snapshot.unsettled:
        found["settle"] = f"settle {snapshot.unsettled[0].id}"
    if snapshot.oldest_outgoing:
        found["outbox"] = f"outbox {snapshot.oldest_outgoing}"
    elif notice and snapshot.now - notice > _SLOWEST_DIGEST_TICKS * snapshot.settings.tick:
        found["outbox"] = f"notice {notice}"
    found |= {name: name for name in UPKEEP_STEPS if name in snapshot.troubles}  # it is tried again at every tick
    for day in snapshot.days:
        if plan_state(snapshot, day) == "missing":
            found[str(day.date)] = f"plan {day.date}"
    return found


def next_run(snapshot: Snapshot) -> Run | None:
    """The head of the queue. Those behind it are only waiting their turn."""
    return next(iter(runs_to_start(snapshot.owed, snapshot.capacity)), None)


def plan_state(snapshot: Snapshot, day: PlanDay) -> PlanState:
    if day.is_planned:
        return "planned"
    if not snapshot.settings.plan.enabled:
        return "off"
    if snapshot.paused:
        return "paused"
    owed = [run for run in day.runs if run.outcome is None]
    if any(run.waits_for(BUDGET_CAP, BUDGET_IN_FLIGHT) for run in owed):
        return "waiting for budget"
    if not _is_due(snapshot, day):
        return "being made" if owed else "not due"
    if any(run.outcome or run.setbacks >= SETBACKS_OF_AN_OUTAGE for run in day.runs):
        return "failing"
    return "being made" if owed else "missing"


def _is_due(snapshot: Snapshot, day: PlanDay) -> bool:
    plan, zone = snapshot.settings.plan, snapshot.settings.zone
    local = snapshot.now.astimezone(zone)
    if day.date > local.date():
        return snapshot.now >= at(local.date(), plan.at, zone) + PLAN_GRACE
    # Outside the window nothing backfills, so a day that was never tried (a fresh install) is no fault.
    return bool(day.runs) or plan.window[0] <= time(local.hour, local.minute) <= plan.window[1]
