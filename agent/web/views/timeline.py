"""Today and tomorrow: the calendar's events and the ledger's runs, as one list a day."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from agent.agenda.markers import stamp_of
from agent.core.calendar import Event
from agent.core.clock import day_span
from agent.core.run import Run, task_id
from agent.core.settings import Settings
from agent.store.leases import Leases
from agent.store.ledger import Ledger
from agent.text.strings import one_line

RECENT_RUNS = 300  # older tasks of the day are coloured from their stamps
ROWS_AT_A_GLANCE = 30
MARKS_A_DAY = 144
# Worst first: where tasks share a mark on the ribbon, the worst shows.
STATES = ("failed", "missed", "refused", "running", "waiting", "done", "skipped", "cancelled", "upcoming", "unrun")


@dataclass(frozen=True)
class Entry:
    when: datetime
    title: str
    state: str
    run_id: str = ""
    line: str = ""
    trigger: str = ""


@dataclass(frozen=True)
class Day:
    date: date
    span: tuple[datetime, datetime]
    entries: list[Entry]
    now: datetime

    @property
    def past(self) -> int:
        """How many entries lie behind us."""
        return bisect_right(self.entries, self.now, key=lambda entry: entry.when)

    @property
    def window(self) -> range:
        """The entries around the present."""
        first = max(0, min(self.past - ROWS_AT_A_GLANCE // 2, len(self.entries) - ROWS_AT_A_GLANCE))
        return range(first, min(len(self.entries), first + ROWS_AT_A_GLANCE))

    @property
    def counts(self) -> list[tuple[str, int]]:
        counted = Counter(entry.state for entry in self.entries)
        return [(state, counted[state]) for state in STATES if counted[state]]

    @property
    def marks(self) -> dict[int, str]:
        best_first = sorted(self.entries, key=lambda entry: -STATES.index(entry.state))
        return {int(self.share(entry.when) * MARKS_A_DAY): entry.state for entry in best_first}

    def share(self, moment: datetime) -> float:
        return (moment - self.span[0]) / (self.span[1] - self.span[0])


def recent_entries(ledger: Ledger, leases: Leases, settings: Settings, now: datetime) -> dict[str, Entry]:
    """Today's runs, by root."""
    working = {lease.holder for lease in leases.live().values()}
    runs = [*ledger.owed(), *ledger.ended(day_span(settings.date_at(now), settings.zone)[0], RECENT_RUNS)]
    return {run.root: entry_of(run, run.id in working) for run in runs if not run.successor}


def timeline(events: Iterable[Event], runs: dict[str, Entry], settings: Settings, now: datetime) -> list[Day]:
    today, zone = settings.date_at(now), settings.zone
    entries = {}
    for event in events:
        if event.start and not event.all_day:
            root, stamp = task_id(event.id, event.start), stamp_of(event)
            if stamp and stamp.root == root:
                entries[root] = Entry(event.start, one_line(event.title), stamp.outcome, root)
            else:
                entries[root] = Entry(event.start, one_line(event.title), "upcoming" if event.start > now else "unrun")
    in_order = sorted((entries | runs).values(), key=lambda entry: entry.when)
    spans = {day: day_span(day, zone) for day in (today, today + timedelta(days=1))}
    return [
        Day(day, span, [entry for entry in in_order if span[0] <= entry.when < span[1]], now)
        for day, span in spans.items()
    ]


def entry_of(run: Run, running: bool = False) -> Entry:
    state = run.outcome or ("running" if running else "waiting")
    line = one_line((run.error or run.waiting or run.result)[:1000].strip().partition("\n")[0], 140)
    return Entry(run.due, one_line(run.title), state, run.id, line, run.trigger)
