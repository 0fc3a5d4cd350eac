"""A day's work: the calendar's events and the ledger's runs, as one list."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby

from agent.agenda.markers import roots_of
from agent.core.calendar import Event, Span
from agent.core.clock import day_span
from agent.core.run import Run
from agent.core.settings import Settings
from agent.store.ledger import Ledger
from agent.web.views.entries import PROBLEMS, STATES, Entry, event_entry, run_entry

ROWS_AT_A_GLANCE = 12
MARKS_A_DAY = 144
_MOST_RUNS = 2000  # of one day; further tasks are coloured from their stamps


@dataclass(frozen=True)
class Hour:
    start: datetime
    entries: list[Entry]

    @property
    def problems(self) -> int:
        return sum(entry.state in PROBLEMS for entry in self.entries)


@dataclass(frozen=True)
class Day:
    date: date
    span: Span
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

    def by_hour(self, entries: Sequence[Entry]) -> list[Hour]:
        hour, midnight = timedelta(hours=1), self.span[0]
        groups = groupby(entries, lambda entry: (entry.when - midnight) // hour)
        return [Hour(midnight + number * hour, list(group)) for number, group in groups]


def runs_of(day: date, events: Iterable[Event], ledger: Ledger, settings: Settings) -> list[Run]:
    """The latest run of each piece of work that may belong to the day, even one that ended days later."""
    start, end = day_span(day, settings.zone)
    runs = {run.root: run for run in (*ledger.ended(start, _MOST_RUNS, until=end), *ledger.owed())}
    roots = [root for event in events for root in roots_of(event) if root not in runs]
    return [ledger.latest(run) for run in (*runs.values(), *ledger.many(roots[:_MOST_RUNS])) if run]


def day_of(
    day: date, events: Iterable[Event], runs: Iterable[Run], running: Collection[str], settings: Settings, now: datetime
) -> Day:
    start, end = span = day_span(day, settings.zone)
    with_run = {run.root: run for run in runs if start <= run.due < end}
    entries = [run_entry(run, settings, running) for run in with_run.values()]
    for event in events:
        has_run = not with_run.keys().isdisjoint(roots_of(event))
        if event.start and start <= event.start < end and not (event.all_day or has_run):
            entries.append(event_entry(event, event.start, now))
    return Day(day, span, sorted(entries, key=lambda entry: entry.when), now)


def upcoming(events: Iterable[Event], now: datetime) -> list[Entry]:
    """An invitation is never run, and neither is an all-day event."""
    entries = (event_entry(event, event.start, now) for event in events if event.start and not event.all_day)
    return sorted((entry for entry in entries if entry.state == "upcoming"), key=lambda entry: entry.when)
