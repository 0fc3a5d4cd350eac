"""The coming moments at which a task starts. They only wake Morrow early: the tick finds a task whose alarm is lost."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from agent.store.connection import Store, Transaction

_KEY = "alarms"
_STALE = timedelta(minutes=10)


class Alarm(NamedTuple):
    at: datetime
    needs_clone: bool


class Alarms:
    def __init__(self, store: Store) -> None:
        self._store = store

    def set(self, alarms: Iterable[Alarm]) -> None:
        members = {f"{'clone' if needs_clone else 'plain'} {at.timestamp()}": at for at, needs_clone in alarms}

        def decide(transaction: Transaction) -> None:
            transaction.write("ZREMRANGEBYSCORE", _KEY, "-inf", (self._store.clock() - _STALE).timestamp())
            transaction.write("ZADD", _KEY, *(word for name, at in members.items() for word in (at.timestamp(), name)))

        if members:
            self._store.transact(decide)

    def seconds_to_next(self) -> float | None:
        """Not above zero when one is due."""
        first = self._store.call("ZRANGE", _KEY, 0, 0)
        return float(first[0].partition(" ")[2]) - self._store.clock().timestamp() if first else None

    def take_due(self) -> bool:
        """True for the one caller that took any."""
        return bool(self._store.call("ZREMRANGEBYSCORE", _KEY, "-inf", self._store.clock().timestamp()))

    def needs_clone_within(self, span: timedelta) -> bool:
        now = self._store.clock()
        soon = self._store.call("ZRANGEBYSCORE", _KEY, now.timestamp(), (now + span).timestamp())
        return any(name.startswith("clone") for name in soon)
