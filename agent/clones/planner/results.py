"""The results of exposed work. The first pass learns only how each ended; the second reads them."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from agent.core.clock import Clock
from agent.core.run import Run
from agent.knowledge.records import Records
from agent.store.flags import Flags
from agent.store.ledger import Ledger
from agent.text.strings import shorten

FURTHEST_BACK = timedelta(days=7)
_MOST = 30  # for one plan; older ones wait for the next
_LONGEST = 12_000  # characters of one result,
_ALL = 60_000  # and of all together


@dataclass(frozen=True)
class ExposedResult:
    run: Run
    text: str


class ExposedResults:
    def __init__(self, ledger: Ledger, records: Records, flags: Flags, clock: Clock) -> None:
        self._ledger = ledger
        self._records = records
        self._flags = flags
        self._clock = clock

    def unread(self) -> list[ExposedResult]:
        """Those that no finished second pass has read, oldest first."""
        ended = self._ledger.ended(self._clock() - FURTHEST_BACK, limit=5000)
        runs = [run for run in ended if _has_exposed_result(run) and not self._flags.get(_flag(run))][:_MOST]
        return [ExposedResult(run, shorten(self._text(run), min(_LONGEST, _ALL // len(runs)))) for run in runs[::-1]]

    def mark_read(self, run_ids: list[str]) -> None:
        for run in filter(None, self._ledger.many(run_ids)):
            self._flags.set(_flag(run), keep=FURTHEST_BACK)

    def _text(self, run: Run) -> str:
        if run.answer_note:
            with suppress(OSError):  # the owner deleted the note, but the ledger has its beginning
                return self._records.read_answer(run.answer_note)
        return run.result or run.error


def is_work(run: Run) -> bool:
    """Whether the planner hears of the run at all."""
    return not run.day and not run.quiet and run.grant.origin != "outsider" and run.lane != "control"


def _has_exposed_result(run: Run) -> bool:
    has_result = run.finding is not None or (run.outcome == "done" and bool(run.result) and bool(run.message_id))
    return is_work(run) and run.grant.exposed and has_result


def _flag(run: Run) -> str:
    return f"result-read:{run.id}"
