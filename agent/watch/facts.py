"""What health is judged from, and reading it."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

from agent.core.errors import InputError, Outage
from agent.core.outgoing import OutgoingMessage
from agent.core.run import Run
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.store.connection import Store
from agent.store.flags import Flag, Flags
from agent.store.leases import Lease, Leases
from agent.store.ledger import Ledger
from agent.store.notices import Notices
from agent.store.table import Table
from agent.store.vitals import Vitals
from agent.watch.journal import Record

_TROUBLES = ("calendar", "inbox", "chain", "phone", "settle", "post", "audit", "google", "model")
_RECENT_RUNS = 50


@dataclass(frozen=True)
class Day:
    date: date
    runs: Sequence[Run] = ()  # its plans and backfills
    flag: str = ""  # the chain check's verdict

    @property
    def is_planned(self) -> bool:
        return self.flag in ("ok", "backfilled") or any(run.outcome == "done" for run in self.runs)


@dataclass(frozen=True)
class Facts:
    settings: Settings
    free_bytes: int
    paused: bool = False
    state_problem: str = ""
    started: datetime | None = None  # a start that has not yet proved itself
    waiting_since: Mapping[str, datetime] = field(default_factory=dict)  # when the watcher first saw each wait

    redis_problem: str = ""  # when set, nothing below is known
    successes: Mapping[str, datetime] = field(default_factory=dict)
    troubles: Mapping[str, Flag] = field(default_factory=dict)
    holds: frozenset[str] = frozenset()
    owed: Sequence[Run] = ()
    unsettled: Sequence[Run] = ()
    recently_ended: Sequence[Run] = ()  # read only while the model is in trouble
    leases: Mapping[str, Lease] = field(default_factory=dict)
    days: Sequence[Day] = ()  # today and tomorrow
    oldest_letter: datetime | None = None
    oldest_notice: datetime | None = None


def woken_each_tick(settings: Settings) -> tuple[str, ...]:
    return ("calendar", "inbox", "chain", *(("phone",) if settings.phone.token else ()), "clones")


def gather(settings: Settings, store: Store, record: Record) -> Facts:
    facts = Facts(
        settings, shutil.disk_usage(settings.home).free, started=record.started, waiting_since=record.waiting_since
    )
    try:
        facts = replace(facts, paused=StateFile(settings.home).read().is_paused(store.clock()))
    except InputError as error:
        facts = replace(facts, state_problem=str(error))
    try:
        return _with_ledger(facts, store)
    except Outage as outage:
        return replace(facts, redis_problem=str(outage))


def _with_ledger(facts: Facts, store: Store) -> Facts:
    vitals, flags, leases = Vitals(store), Flags(store), Leases(store, facts.settings.lease)
    ledger = Ledger(store, leases)
    today = store.clock().astimezone(facts.settings.zone).date()
    parts = ("tick", *woken_each_tick(facts.settings))
    troubles = {name: flag for name in _TROUBLES if (flag := vitals.trouble(name))}
    return replace(
        facts,
        successes={name: when for name in parts if (when := vitals.last_success(name))},
        troubles=troubles,
        holds=frozenset(name for name in ("model", "budget") if vitals.holding_off(name)),
        owed=ledger.owed(),
        unsettled=ledger.unsettled(),
        recently_ended=ledger.ended(limit=_RECENT_RUNS) if "model" in troubles else (),
        leases=leases.live(),
        days=[
            Day(day, ledger.line(f"plan:{day}") + ledger.line(f"plan:{day}:backfill"), flags.value(f"chain:{day}"))
            for day in (today, today + timedelta(days=1))
        ],
        oldest_letter=Table(store, "letter", OutgoingMessage).open_since(),
        oldest_notice=Notices(store).lines.open_since(),
    )
