"""Find the run, or the event that has none, that a person means by an id or a few words of a title."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from agent.core.calendar import Calendar, Event
from agent.core.run import RETENTION, Run, task_id
from agent.store.ledger import Ledger

FURTHEST_AHEAD = timedelta(days=92)
_SHORTEST_ID_PART = 8  # fewer characters would be found inside ids by chance


@dataclass(frozen=True)
class Candidate:
    id: str
    title: str
    when: datetime
    subject: Run | Event


def every_run(ledger: Ledger) -> list[Run]:
    """The owed ones, then the ended ones, newest first."""
    # Read in this order, a run that ends meanwhile is seen twice rather than never.
    owed, ended = ledger.owed(), ledger.ended(limit=-1)
    over = {run.id for run in ended}
    return [run for run in reversed(owed) if run.id not in over] + ended


def run_candidates(ledger: Ledger) -> list[Candidate]:
    """A retried or reopened run stands for those before it."""
    return [Candidate(run.id, run.title, run.due, run) for run in every_run(ledger) if not run.successor]


def event_candidates(calendar: Calendar, runs: Sequence[Candidate], now: datetime) -> list[Candidate]:
    """The events that have no run."""
    opened = {(each.subject.event_id, each.when) for each in runs if isinstance(each.subject, Run)}
    events = calendar.events(now - RETENTION, now + FURTHEST_AHEAD, deleted=True)
    return [
        Candidate(task_id(event.id, event.start), event.title, event.start, event)
        for event in events
        if event.start and (event.id, event.start) not in opened and (event.series_id, event.start) not in opened
    ]


def matching(words: str, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those that match in the closest way that any does, newest first."""
    wanted = folded(words)
    ways = (
        [each for each in candidates if folded(each.id) == wanted],
        [each for each in candidates if folded(each.title) == wanted],
        [each for each in candidates if wanted in folded(each.title)],
        [each for each in candidates if len(wanted) >= _SHORTEST_ID_PART and wanted in folded(each.id)],
    )
    found = next(filter(None, ways), []) if wanted else []
    return sorted(found, key=lambda each: each.when, reverse=True)


def likeliest(candidates: Sequence[Candidate], now: datetime) -> Candidate | None:
    """Of several with one title, the last that came due, or else the next. None when the titles differ."""
    if len({folded(each.title) for each in candidates}) != 1:
        return None
    return min(candidates, key=lambda each: (each.when > now, abs(each.when - now)))


def folded(text: str) -> str:
    return " ".join(text.casefold().split())
