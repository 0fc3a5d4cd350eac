"""Leases: the only form that "in progress" takes. One that is not renewed simply runs out."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from pydantic import BaseModel, ValidationError

from agent.core.errors import Outage
from agent.store.connection import Store, Transaction

_KEY = "leases"


class LeaseLost(Exception):
    """Someone else holds the lease now, and the work is theirs."""


class Lease(BaseModel, frozen=True):
    name: str
    token: str
    since: datetime
    until: datetime
    lane: str = ""
    holder: str = ""


def _decoded(raw: str | None) -> Lease | None:
    try:
        return Lease.model_validate_json(raw) if raw else None
    except ValidationError:
        return None


class Leases:
    def __init__(self, store: Store, length: timedelta) -> None:
        self._store = store
        self._length = length

    def live(self, transaction: Transaction | None = None) -> dict[str, Lease]:
        now = self._store.clock()
        stored = transaction.read("HGETALL", _KEY) if transaction else self._store.call("HGETALL", _KEY)
        live = {name: lease for name, raw in stored.items() if (lease := _decoded(raw)) and now < lease.until}
        if transaction and (expired := stored.keys() - live.keys()):
            transaction.write("HDEL", _KEY, *expired)
        return live

    def holders(self) -> set[str]:
        """Among them, the id of each run that is being attempted."""
        return {lease.holder for lease in self.live().values()}

    def grant(self, transaction: Transaction, name: str, lane: str = "", holder: str = "") -> Lease:
        """The caller has seen, in this transaction, that `name` is not live."""
        now = self._store.clock()
        token = secrets.token_hex(8)
        lease = Lease(name=name, token=token, since=now, until=now + self._length, lane=lane, holder=holder)
        transaction.write("HSET", _KEY, name, lease.model_dump_json())
        return lease

    def holds(self, transaction: Transaction, lease: Lease) -> bool:
        stored = _decoded(transaction.read("HGET", _KEY, lease.name))
        return stored is not None and stored.token == lease.token

    def fence(self, transaction: Transaction, lease: Lease) -> None:
        if not self.holds(transaction, lease):
            raise LeaseLost

    def give_back(self, transaction: Transaction, lease: Lease) -> None:
        if self.holds(transaction, lease):
            transaction.write("HDEL", _KEY, lease.name)

    def renew(self, lease: Lease) -> None:
        def decide(transaction: Transaction) -> None:
            self.fence(transaction, lease)
            renewed = lease.model_copy(update={"until": self._store.clock() + self._length})
            transaction.write("HSET", _KEY, lease.name, renewed.model_dump_json())

        self._store.transact(decide)

    @contextmanager
    def kept(self, lease: Lease, limit: timedelta, on_renewal: Callable[[], None] | None = None) -> Iterator[None]:
        """Renew in the background while the block runs, but never past `limit`: hung work must let go."""
        finished = threading.Event()

        def keep() -> None:
            while not finished.wait(self._length.total_seconds() / 4) and self._store.clock() < lease.since + limit:
                with suppress(Outage, LeaseLost):
                    self.renew(lease)
                    if on_renewal:
                        on_renewal()

        threading.Thread(target=keep, daemon=True, name="lease").start()
        try:
            yield
        finally:
            finished.set()

    @contextmanager
    def held(self, name: str, limit: timedelta) -> Iterator[bool]:
        """Yields whether this caller got the lease."""
        lease = self._store.transact(lambda each: None if name in self.live(each) else self.grant(each, name))
        if lease is None:
            yield False
            return
        try:
            with self.kept(lease, limit):
                yield True
        except Exception:
            self._release(lease)
            raise
        self._release(lease)

    def _release(self, lease: Lease) -> None:
        with suppress(Outage):
            self._store.transact(lambda transaction: self.give_back(transaction, lease))
