"""Flags and counters: small facts, each with a retention. A flag that cannot be read counts as absent."""

from datetime import datetime, timedelta

from pydantic import AwareDatetime, BaseModel, ValidationError

from agent.core.run import RETENTION
from agent.store.connection import Store, Transaction


class Flag(BaseModel):
    value: str
    at: AwareDatetime
    until: AwareDatetime


def milliseconds(span: timedelta) -> int:
    return max(1, span // timedelta(milliseconds=1))


class Flags:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, name: str) -> Flag | None:
        return self._live(self._store.get(f"flag:{name}"))

    def value(self, name: str) -> str:
        flag = self.get(name)
        return flag.value if flag else ""

    def value_as_time(self, name: str) -> datetime | None:
        try:
            return datetime.fromisoformat(self.value(name))
        except ValueError:
            return None

    def when(self, name: str) -> datetime | None:
        flag = self.get(name)
        return flag.at if flag else None

    def set(self, name: str, value: str = "yes", keep: timedelta = RETENTION) -> None:
        self._store.call("SET", f"flag:{name}", self._encoded(value, keep), "PX", milliseconds(keep))

    def set_once(self, name: str, value: str = "yes", keep: timedelta = RETENTION) -> bool:
        """True for the one caller that set it."""
        return self._store.transact(lambda transaction: self.claim(transaction, name, value, keep))

    def claim(self, transaction: Transaction, name: str, value: str = "yes", keep: timedelta = RETENTION) -> bool:
        if self._live(transaction.get(f"flag:{name}")):
            return False
        transaction.write("SET", f"flag:{name}", self._encoded(value, keep), "PX", milliseconds(keep))
        return True

    def clear(self, name: str) -> None:
        self._store.call("DEL", f"flag:{name}")

    def admit(self, name: str, member: str, cap: int, keep: timedelta = timedelta(days=2)) -> bool:
        """Count `member` toward a cap, once however often it is asked."""

        def decide(transaction: Transaction) -> bool:
            if transaction.read("SISMEMBER", f"cap:{name}", member):
                return True
            if transaction.read("SCARD", f"cap:{name}") >= cap:
                return False
            transaction.write("SADD", f"cap:{name}", member)
            transaction.write("PEXPIRE", f"cap:{name}", milliseconds(keep))
            return True

        return self._store.transact(decide)

    def _encoded(self, value: str, keep: timedelta) -> str:
        now = self._store.clock()
        return Flag(value=value, at=now, until=now + keep).model_dump_json()

    def _live(self, raw: str | None) -> Flag | None:
        try:
            flag = Flag.model_validate_json(raw) if raw else None
        except ValidationError:
            return None
        return flag if flag and self._store.clock() < flag.until else None
