"""Search the ledger's runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

from agent.core.run import Run
from agent.core.settings import Settings
from agent.store.ledger import Ledger
from agent.text.strings import casefolded
from agent.web.views.entries import PROBLEMS, title_of

RUNS_A_PAGE = 50
_BATCH = 500


@dataclass(frozen=True)
class RunFilter:
    words: str = ""  # each must occur in the title, the cause, the id or the beginning of the result
    state: str = ""  # an outcome, "problems" or "owed"
    trigger: str = ""

    def matches(self, run: Run, settings: Settings) -> bool:
        if self.trigger not in ("", run.trigger):
            return False
        if self.state and (run.outcome or "owed") not in (PROBLEMS if self.state == "problems" else (self.state,)):
            return False
        if not self.words:
            return True
        cause = run.error_reason or run.wait_reason
        text = casefolded(
            " ".join((title_of(run, settings), run.id, run.result, settings.translate(cause) if cause else ""))
        )
        return all(word in text for word in casefolded(self.words).split())


def search_runs(ledger: Ledger, wanted: RunFilter, page: int, settings: Settings) -> tuple[list[Run], bool]:
    """One page, counted from 1, and whether another follows. Owed runs come first, then the latest to end."""
    first = (page - 1) * RUNS_A_PAGE
    found = list(islice((run for run in _all(ledger) if wanted.matches(run, settings)), first, first + RUNS_A_PAGE + 1))
    return found[:RUNS_A_PAGE], len(found) > RUNS_A_PAGE


def _all(ledger: Ledger) -> Iterator[Run]:
    yield from reversed(ledger.owed())
    for skip in count(0, _BATCH):
        batch = ledger.ended(limit=_BATCH, skip=skip)
        if not batch:
            return
        yield from batch
