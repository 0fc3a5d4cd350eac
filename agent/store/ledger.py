"""The ledger says which runs are owed. An outcome is written once, by whoever holds the lease."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import get_args

from pydantic import ValidationError

from agent.core.errors import InputError
from agent.core.log import log
from agent.core.run import RETENTION, Lane, Run, Transition
from agent.store.connection import Store, Transaction
from agent.store.flags import milliseconds
from agent.store.format_1 import upgrade_run
from agent.store.leases import Lease, LeaseLost, Leases

FORMAT = 2
_OWED, _UNSETTLED, _ENDED = "runs:owed", "runs:unsettled", "runs:ended"
_PAGE = 16
_RANK_SPAN, _LANE_SPAN = 10**10, 10**11  # seconds: wider than any due time, and than all the ranks


def _place(run: Run) -> float:
    """Owed runs are indexed by lane, rank and due time, so the head of a lane can be read without the rest."""
    return get_args(Lane).index(run.lane) * _LANE_SPAN + run.rank * _RANK_SPAN + run.due.timestamp()


def _decoded(raw: str | None) -> Run | None:
    try:
        return Run.model_validate_json(raw) if raw else None
    except ValidationError:
        return upgrade_run(raw or "")


class Ledger:
    def __init__(self, store: Store, leases: Leases) -> None:
        self._store = store
        self._leases = leases

    def exists(self) -> bool:
        """False on an empty Redis. Raises InputError on a ledger that a newer release wrote."""
        stored = self._store.get("format")
        if stored and stored.isdecimal() and int(stored) > FORMAT:
            raise InputError(f"The ledger in Redis was written by a newer Morrow (format {stored}). Upgrade Morrow.")
        return stored is not None

    def is_current(self) -> bool:
        """It exists, and is marked with this release's format."""
        return self._store.get("format") == str(FORMAT)

    def create(self) -> None:
        """Also marks an older ledger as this format, so that an older release refuses it. Runs upgrade when read."""

        def decide(transaction: Transaction) -> None:
            stored = transaction.get("format") or ""
            if not stored.isdecimal() or int(stored) < FORMAT:
                transaction.write("SET", "format", FORMAT)

        self._store.transact(decide)

    def get(self, run_id: str) -> Run | None:
        return self.many([run_id])[0]

    def many(self, run_ids: Sequence[str]) -> list[Run | None]:
        return [_decoded(raw) for raw in self._store.many([f"run:{run_id}" for run_id in run_ids])]

    def latest(self, run: Run) -> Run:
        """The last of a run's reopenings and retries."""
        while run.successor and (successor := self.get(run.successor)):
            run = successor
        return run

    def line(self, root: str) -> list[Run]:
        """A run and its successors, oldest first."""
        runs = []
        while root and (run := self.get(root)):
            runs.append(run)
            root = run.successor
        return runs

    def unknown(self, run_ids: Sequence[str]) -> list[str]:
        """Those that name no run. A backlog of owed ones is not read."""
        owed = set(self._ids(_OWED)) if run_ids else set()
        others = [run_id for run_id in run_ids if run_id not in owed]
        return [run_id for run_id, run in zip(others, self.many(others), strict=True) if run is None]

    def owed(self, *kinds: str) -> list[Run]:
        """All of them, or only the kinds named. An id begins with its kind."""
        run_ids = [each for each in self._ids(_OWED) if not kinds or each.partition(":")[0] in kinds]
        return sorted(self._indexed(_OWED, run_ids), key=lambda run: (run.due, run.id))

    def owed_ahead(self, count: int) -> list[Run]:
        """The first `count` of each lane, ready or not."""
        spans = [(number * _LANE_SPAN, f"({(number + 1) * _LANE_SPAN}") for number in range(len(get_args(Lane)))]
        pages = (self._store.call("ZRANGEBYSCORE", _OWED, *span, "LIMIT", 0, count) for span in spans)
        return self._indexed(_OWED, [run_id for page in pages for run_id in page])

    def count_owed(self) -> int:
        return int(self._store.call("ZCARD", _OWED))

    def next_up(self, count: int, is_ready: Callable[[Run], bool]) -> list[Run]:
        """At least the first `count` ready runs of each lane. A backlog behind them is not read."""
        found: list[Run] = []
        position = 0
        while page := self._store.call("ZRANGE", _OWED, position, position + _PAGE - 1):
            found += [run for run in self._indexed(_OWED, page) if run.outcome is None and is_ready(run)]
            if len(page) < _PAGE:
                break
            position += _PAGE
            if found and len({run.subject for run in found if run.lane == found[-1].lane}) >= count:
                lane_end = (_place(found[-1]) // _LANE_SPAN + 1) * _LANE_SPAN
                position = max(position, self._store.call("ZCOUNT", _OWED, "-inf", lane_end))
        return found

    def unsettled(self) -> list[Run]:
        return self._indexed(_UNSETTLED, self._ids(_UNSETTLED))

    def ended(
        self, since: datetime | None = None, limit: int = 10_000, *, until: datetime | None = None, skip: int = 0
    ) -> list[Run]:
        """Newest first."""
        oldest, newest = since.timestamp() if since else "-inf", until.timestamp() if until else "+inf"
        run_ids = self._store.call("ZREVRANGEBYSCORE", _ENDED, newest, oldest, "LIMIT", skip, limit)
        return [run for run in self.many(run_ids) if run]

    def first_opened(self) -> datetime | None:
        """The earliest time at which the kept runs show Morrow at work."""
        runs = [*self.owed(), *self.ended(limit=-1)]
        return min((run.due if run.message_id else run.opened for run in runs), default=None)

    def open(self, run: Run) -> bool:
        """Record a run, owed or already ended, unless its id is known."""
        return self._store.transact(lambda transaction: self._add(transaction, run))

    def reopen(self, ended: Run, fresh: Run) -> Run | None:
        """Give an ended run its one successor, with a suffixed id and the same effect keys."""

        def decide(transaction: Transaction) -> Run | None:
            current = self._read(transaction, ended.id)
            if current is None or current.outcome is None or current.successor:
                return None
            successor = fresh.as_successor_of(current)
            self._write(transaction, current.link_successor(successor))
            return successor if self._add(transaction, successor) else None

        return self._store.transact(decide)

    def take_if(self, run_id: str, may_start: Callable[[Run, Mapping[str, Lease]], bool]) -> tuple[Run, Lease] | None:
        """Lease an owed run and count the attempt. `may_start` sees the live leases, in the same transaction."""

        def decide(transaction: Transaction) -> tuple[Run, Lease] | None:
            run = self._read(transaction, run_id)
            if run is None or run.outcome:
                return None
            live = self._leases.live(transaction)
            if run.subject in live or not may_start(run, live):
                return None
            run = run.begin_attempt()
            self._write(transaction, run)
            return run, self._leases.grant(transaction, run.subject, run.lane, run.id)

        return self._store.transact(decide)

    def save(self, lease: Lease, transition: Transition, *, release: bool = False) -> Run:
        """Change the leased run. Raises LeaseLost when it is no longer the caller's."""

        def decide(transaction: Transaction) -> Run:
            self._leases.fence(transaction, lease)
            run = self._read(transaction, lease.holder)
            if run is None or run.outcome:
                raise LeaseLost
            run = transition(run)
            self._write(transaction, run)
            if release:
                self._leases.give_back(transaction, lease)
            return run

        return self._store.transact(decide)

    def change_unleased(self, run: Run, transition: Transition) -> bool:
        """Change an owed run that nobody is working on, unless it has moved on since it was read."""

        def decide(transaction: Transaction) -> bool:
            lease = self._leases.live(transaction).get(run.subject)
            if self._read(transaction, run.id) != run or run.outcome or (lease and lease.holder == run.id):
                return False
            self._write(transaction, transition(run))
            return True

        return self._store.transact(decide)

    def note(self, run_id: str, transition: Transition) -> None:
        """Record how settling an ended run went."""

        def decide(transaction: Transaction) -> None:
            if (run := self._read(transaction, run_id)) and run.outcome:
                self._write(transaction, transition(run))

        self._store.transact(decide)

    def forget(self, run_id: str) -> None:
        """Remove an owed run, so that it can be opened anew."""

        def decide(transaction: Transaction) -> None:
            transaction.write("ZREM", _OWED, run_id)
            transaction.write("DEL", f"run:{run_id}")

        self._store.transact(decide)

    def _read(self, transaction: Transaction, run_id: str) -> Run | None:
        return _decoded(transaction.get(f"run:{run_id}"))

    def _add(self, transaction: Transaction, run: Run) -> bool:
        raw = transaction.get(f"run:{run.id}")
        if _decoded(raw):
            return False
        if raw:
            log.warning("a damaged run is kept aside and opened anew", run=run.id, kept=f"damaged:{run.id}")
            transaction.write("SET", f"damaged:{run.id}", raw, "PX", milliseconds(RETENTION))
        self._write(transaction, run)
        return True

    def _write(self, transaction: Transaction, run: Run) -> None:
        expiry = ("PX", milliseconds(RETENTION)) if run.settled else ()
        transaction.write("SET", f"run:{run.id}", run.model_dump_json(exclude_defaults=True), *expiry)
        if run.ended is None:
            transaction.write("ZADD", _OWED, _place(run), run.id)
            return
        transaction.write("ZREM", _OWED, run.id)
        transaction.write("ZADD", _ENDED, run.ended.timestamp(), run.id)
        if run.settled:
            transaction.write("ZREM", _UNSETTLED, run.id)
            transaction.write("ZREMRANGEBYSCORE", _ENDED, "-inf", (self._store.clock() - RETENTION).timestamp())
        else:
            transaction.write("ZADD", _UNSETTLED, run.ended.timestamp(), run.id)

    def _ids(self, index: str) -> list[str]:
        return list(self._store.call("ZRANGE", index, 0, -1))

    def _indexed(self, index: str, run_ids: Sequence[str]) -> list[Run]:
        runs = self.many(run_ids)
        if damaged := [run_id for run_id, run in zip(run_ids, runs, strict=True) if run is None]:
            # The senses find the work again, and its stamp, label or mark says whether it may run.
            log.warning("runs cannot be read", runs=damaged)
            self._store.call("ZREM", index, *damaged)
        return [run for run in runs if run]
