"""Everything that health is judged from, read at one moment."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

from agent.core.channel import ALL_CHANNELS, OutgoingMessage
from agent.core.errors import InputError, Outage
from agent.core.run import Run
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.core.wakeups import CLONES_QUEUE, UPKEEP_STEPS, delivery_step
from agent.policy.admission import Capacity, admission
from agent.store.connection import Store
from agent.store.flags import Flags
from agent.store.leases import Lease, Leases
from agent.store.ledger import Ledger
from agent.store.notices import Notices
from agent.store.table import Table
from agent.store.vitals import Trouble, Vitals
from agent.watch.lines import TICK, Step
from agent.watch.state import WatchState

# No success is expected of these, but they can fail.
_RUN_ON_DEMAND = ("settle", "model", *UPKEEP_STEPS, *map(delivery_step, ALL_CHANNELS))
_RECENT_RUNS = 50
_AHEAD = 16


@dataclass(frozen=True)
class PlanDay:
    date: date
    runs: Sequence[Run] = ()  # its plans and backfills
    verdict: str = ""  # of the chain check

    @property
    def is_planned(self) -> bool:
        return self.verdict in ("ok", "backfilled") or any(run.outcome == "done" for run in self.runs)


def read_plan_day(day: date, ledger: Ledger, flags: Flags) -> PlanDay:
    return PlanDay(day, ledger.line(f"plan:{day}") + ledger.line(f"plan:{day}:backfill"), flags.value(f"chain:{day}"))


@dataclass(frozen=True)
class Snapshot:
    settings: Settings
    now: datetime
    steps: Sequence[Step]  # what each tick wakes
    free_bytes: int
    paused: bool = False
    state_problem: str = ""
    started: datetime | None = None  # a start after which Morrow has not yet been healthy
    waiting_since: Mapping[str, datetime] = field(default_factory=dict)  # when the watcher first saw each stall

    redis_problem: str = ""  # when set, nothing below is known
    successes: Mapping[str, datetime] = field(default_factory=dict)
    troubles: Mapping[str, Trouble] = field(default_factory=dict)
    holds: Mapping[str, str] = field(default_factory=dict)
    clones_resting: bool = False  # or starting for work that has just come
    owed: Sequence[Run] = ()
    unsettled: Sequence[Run] = ()
    recently_ended: Sequence[Run] = ()  # read only while the model is in trouble
    leases: Mapping[str, Lease] = field(default_factory=dict)
    days: Sequence[PlanDay] = ()  # today and tomorrow
    oldest_outgoing: datetime | None = None
    oldest_notice: datetime | None = None

    @property
    def capacity(self) -> Capacity:
        return Capacity(self.now, self.settings.clones.total_slots, self.leases, self.paused, "model" in self.holds)

    @property
    def has_come_up(self) -> bool:
        """Every step has been heard from since the start, whether with a success or a failure."""
        if self.started is None:
            return True
        heard = {name for name, when in self.successes.items() if when >= self.started}
        heard |= {name for name, trouble in self.troubles.items() if trouble.since and trouble.since >= self.started}
        return heard.issuperset(step.name for step in (TICK, *self.steps))


def take_snapshot(
    settings: Settings, store: Store, steps: Sequence[Step], watch: WatchState, *, brief: bool = False
) -> Snapshot:
    """A `brief` one leaves out the owed runs that only wait their turn, however long the backlog is."""
    now, free = store.clock(), shutil.disk_usage(settings.home).free
    snapshot = Snapshot(settings, now, steps, free, started=watch.started, waiting_since=watch.waiting_since)
    try:
        snapshot = replace(snapshot, paused=StateFile(settings.home).read().is_paused(now))
    except InputError as error:
        snapshot = replace(snapshot, state_problem=settings.translate(error.reason))
    try:
        return _with_redis(snapshot, store, brief)
    except Outage as outage:
        return replace(snapshot, redis_problem=str(outage))


def _owed_ahead(ledger: Ledger, snapshot: Snapshot) -> list[Run]:
    idle = Capacity(snapshot.now, snapshot.capacity.slots, leases={})
    ready = ledger.next_up(2 * idle.slots, lambda run: admission(run, idle) == "ready")
    return list({run.id: run for run in (*ledger.owed_ahead(_AHEAD), *ready)}.values())


def _with_redis(snapshot: Snapshot, store: Store, brief: bool) -> Snapshot:
    vitals, leases = Vitals(store), Leases(store, snapshot.settings.lease)
    ledger, today = Ledger(store, leases), snapshot.settings.date_at(snapshot.now)
    names = [step.name for step in (TICK, *snapshot.steps)]
    troubles = {name: trouble for name in (*names, *_RUN_ON_DEMAND) if (trouble := vitals.trouble(name))}
    return replace(
        snapshot,
        successes={name: when for name in names if (when := vitals.last_available(name))},
        troubles=troubles,
        holds={name: hold.value for name in ("model", "budget") if (hold := vitals.holding_off(name))},
        clones_resting=vitals.is_resting(CLONES_QUEUE),
        owed=_owed_ahead(ledger, snapshot) if brief and ledger.count_owed() > _AHEAD else ledger.owed(),
        unsettled=ledger.unsettled(),
        recently_ended=ledger.ended(limit=_RECENT_RUNS) if "model" in troubles else (),
        leases=leases.live(),
        days=[read_plan_day(day, ledger, Flags(store)) for day in (today, today + timedelta(days=1))],
        oldest_outgoing=Table(store, "letter", OutgoingMessage).open_since(),
        oldest_notice=Notices(store).lines.open_since(),
    )
