"""Records of one kind. An open record is indexed and kept; a closed one expires."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Generic, Protocol, Self, TypeVar

from pydantic import ValidationError

from agent.core.log import log
from agent.core.run import RETENTION
from agent.store.connection import Store, Transaction
from agent.store.flags import milliseconds

DAMAGED = "damaged-records"  # the keys of open records that could not be read, until the owner has been told


class Record(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def is_open(self) -> bool: ...
    def model_dump_json(self) -> str: ...
    @classmethod
    def model_validate_json(cls, json_data: str, /) -> Self: ...


R = TypeVar("R", bound=Record)


class Table(Generic[R]):
    def __init__(self, store: Store, name: str, kind: type[R], keep: timedelta = RETENTION) -> None:
        self._store = store
        self._name = name
        self._index = f"open:{name}"
        self._kind = kind
        self._keep = keep

    def get(self, key: str, transaction: Transaction | None = None) -> R | None:
        return self._decoded((transaction or self._store).get(f"{self._name}:{key}"))

    def open(self) -> list[R]:
        """Oldest first."""
        keys = self._store.call("ZRANGE", self._index, 0, -1)
        records = [self._decoded(raw) for raw in self._store.many([f"{self._name}:{key}" for key in keys])]
        if damaged := [key for key, record in zip(keys, records, strict=True) if record is None]:
            log.warning("records cannot be read and are set aside", table=self._name, keys=damaged)
            self._store.call("SADD", DAMAGED, *(f"{self._name}:{key}" for key in damaged))
            self._store.call("ZREM", self._index, *damaged)
        return [record for record in records if record]

    def open_since(self) -> datetime | None:
        """When the oldest open record was added."""
        for key in self._store.call("ZRANGE", self._index, 0, 0):
            if score := self._store.call("ZSCORE", self._index, key):
                return datetime.fromtimestamp(float(score), UTC)
        return None

    def add(self, record: R, transaction: Transaction | None = None) -> bool:
        """False when the key is taken, even by a record that cannot be read."""
        if transaction is None:
            return self._store.transact(lambda each: self.add(record, each))
        if transaction.read("EXISTS", f"{self._name}:{record.key}"):
            return False
        self.put(record, transaction)
        return True

    def put(self, record: R, transaction: Transaction | None = None) -> None:
        if transaction is None:
            self._store.transact(lambda each: self.put(record, each))
        elif record.is_open:
            transaction.write("SET", f"{self._name}:{record.key}", record.model_dump_json())
            transaction.write("ZADD", self._index, "NX", self._store.clock().timestamp(), record.key)
        else:
            expiry = ("PX", milliseconds(self._keep))
            transaction.write("SET", f"{self._name}:{record.key}", record.model_dump_json(), *expiry)
            transaction.write("ZREM", self._index, record.key)

    def update(
        self, key: str, transition: Callable[[R], R], when: Callable[[R], bool] = lambda record: record.is_open
    ) -> R | None:
        """One conditional write. None when the record is absent or `when` does not hold."""

        def decide(transaction: Transaction) -> R | None:
            record = self.get(key, transaction)
            if record is None or not when(record):
                return None
            changed = transition(record)
            self.put(changed, transaction)
            return changed

        return self._store.transact(decide)

    def _decoded(self, raw: str | None) -> R | None:
        try:
            return self._kind.model_validate_json(raw) if raw else None
        except ValidationError:
            return None
