"""The owner's latest situation, and the turns it took since the phone sense last looked."""

from datetime import timedelta
from itertools import pairwise

from pydantic import BaseModel, ValidationError

from agent.core.phone import Report, Situation, began
from agent.store.connection import Store, Transaction
from agent.store.flags import milliseconds

KEEP = timedelta(days=7)
MOST_TURNS = 50  # between two ticks; beyond that the oldest go
_KEY = "phone"


class Trail(BaseModel, frozen=True):
    seen: Situation = Situation()
    turns: tuple[Situation, ...] = ()  # each began a focus period, which a later report would otherwise hide
    latest: Situation = Situation()

    def unseen(self) -> list[tuple[Situation, Situation]]:
        """Each step as (before, after), oldest first."""
        points = (self.seen, *self.turns, self.latest)
        return [(before, after) for before, after in pairwise(points) if before != after]


class Phone:
    def __init__(self, store: Store) -> None:
        self._store = store

    def trail(self, transaction: Transaction | None = None) -> Trail:
        try:
            return Trail.model_validate_json((transaction or self._store).get(_KEY) or "{}")
        except ValidationError:
            return Trail()

    def record(self, report: Report) -> None:
        """A report that a newer one has overtaken changes nothing."""

        def decide(transaction: Transaction) -> None:
            trail = self.trail(transaction)
            before, turns = trail.latest, trail.turns
            if before.at and report.at < before.at:
                return
            after = before.after(report)
            if began(before.focus, after.focus) or began(before.pedalling, after.pedalling):
                turns = (*turns, after)[-MOST_TURNS:]
            self._write(transaction, Trail(seen=trail.seen, turns=turns, latest=after))

        self._store.transact(decide)

    def mark_seen(self, seen: Situation) -> None:
        def decide(transaction: Transaction) -> None:
            trail = self.trail(transaction)
            if trail.seen.number < seen.number <= trail.latest.number:
                turns = tuple(turn for turn in trail.turns if turn.number > seen.number)
                self._write(transaction, Trail(seen=seen, turns=turns, latest=trail.latest))

        self._store.transact(decide)

    @staticmethod
    def _write(transaction: Transaction, trail: Trail) -> None:
        transaction.write("SET", _KEY, trail.model_dump_json(), "PX", milliseconds(KEEP))
