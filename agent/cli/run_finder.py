"""Turn the id or title that was typed into one run or event, or say which ones it could mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from agent.admin.terminal import remark
from agent.cli.output import table
from agent.core.calendar import Calendar
from agent.core.errors import InputError, Outage, Rejected
from agent.core.run import Run
from agent.runs.explain import local_time
from agent.runs.lookup import Candidate, event_candidates, likeliest, matching, run_candidates
from agent.store.ledger import Ledger
from agent.text.strings import one_line

_MOST_SHOWN = 10


@dataclass(frozen=True)
class RunFinder:
    ledger: Ledger
    calendar: Calendar | None  # with one, events that have no run are found too
    zone: ZoneInfo
    now: datetime

    def matching(self, words: str) -> list[Candidate]:
        if run := self.ledger.get(words.strip()):
            return [Candidate(run.id, run.title, run.due, run)]
        known, searched = run_candidates(self.ledger), "run"
        if self.calendar:
            try:
                known, searched = known + event_candidates(self.calendar, known, self.now), "run or event"
            except (Outage, Rejected, InputError) as error:
                remark(f"Only the ledger was searched, because the calendar cannot be read. {error}")
        if found := matching(words, known):
            return found
        raise InputError(f"No {searched} matches {one_line(words, 80)!r}. `morrow runs` lists the runs.")

    def choose(self, found: Sequence[Candidate]) -> Candidate:
        if chosen := likeliest(found, self.now):
            return chosen
        raise self.ambiguous(found)

    def choose_run(self, found: Sequence[Candidate]) -> Run:
        run = self.choose(found).subject
        assert isinstance(run, Run)
        return run

    def ambiguous(self, found: Sequence[Candidate]) -> InputError:
        return InputError(f"{len(found)} match. Name one by its id:\n{self.table(found)}")

    def table(self, found: Sequence[Candidate]) -> str:
        nearest = sorted(found, key=lambda each: abs(each.when - self.now))[:_MOST_SHOWN]
        rows = [
            (local_time(each.when, self.zone), state_of(each), one_line(each.title, 50), each.id)
            for each in sorted(nearest, key=lambda each: each.when)
        ]
        more = f"\nand {len(found) - len(rows):,} more" * (len(found) > len(rows))
        return table(("DUE", "OUTCOME", "TITLE", "ID"), rows) + more


def state_of(candidate: Candidate) -> str:
    return candidate.subject.outcome or "owed" if isinstance(candidate.subject, Run) else "no run"
