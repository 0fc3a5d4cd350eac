"""May this run start now? Waking, leasing, status, `why` and health all ask here."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from agent.core.run import CLONE_LANES, Lane, Run
from agent.store.leases import Lease

Verdict = Literal["running", "paused", "model on hold", "cooling down", "subject busy", "no slot", "too late", "ready"]


@dataclass(frozen=True)
class Capacity:
    """What limits the runs that may start at one moment."""

    now: datetime
    slots: int
    leases: Mapping[str, Lease]  # the live ones, by subject
    paused: bool = False
    model_on_hold: bool = False


def admission(run: Run, capacity: Capacity) -> Verdict:
    """The first thing that keeps an owed run from starting, or "ready"."""
    lease = capacity.leases.get(run.subject)
    if lease and lease.holder == run.id:
        return "running"
    if run.lane in CLONE_LANES and capacity.paused:
        return "paused"
    if run.lane in CLONE_LANES and capacity.model_on_hold:
        return "model on hold"
    if run.is_cooling(capacity.now):
        return "cooling down"
    if lease:
        return "subject busy"
    if not has_room(run.lane, _busy_lanes(capacity), capacity.slots):
        return "no slot"
    return "too late" if run.is_too_late(capacity.now) else "ready"


def runs_to_start(owed: Iterable[Run], capacity: Capacity) -> list[Run]:
    """As many ready runs as fit together, the owner's first and then the oldest."""
    busy = _busy_lanes(capacity)
    chosen: dict[str, Run] = {}
    for run in sorted(owed, key=lambda run: (run.rank, run.due)):
        fits = run.subject not in chosen and has_room(run.lane, busy, capacity.slots)
        if fits and admission(run, capacity) == "ready":
            chosen[run.subject] = run
            busy[run.lane] += 1
    return list(chosen.values())


def has_room(lane: Lane, busy: Counter[str], slots: int) -> bool:
    """Tasks leave one slot for the owner's messages, and the two together leave one for the planner."""
    if lane not in CLONE_LANES:
        return not busy[lane]
    if lane == "task" and busy["task"] >= slots - 2:
        return False
    if lane != "plan" and busy["task"] + busy["mail"] >= slots - 1:
        return False
    return sum(busy[each] for each in CLONE_LANES) < slots


def _busy_lanes(capacity: Capacity) -> Counter[str]:
    return Counter(lease.lane for lease in capacity.leases.values())
