"""What the model has cost. A call's worst case is counted before it is made, so a crash can only overcount."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import ROUND_CEILING, Decimal

from agent.store.connection import Store, Transaction
from agent.store.flags import milliseconds
from agent.store.leases import Lease, Leases

_MICRO = Decimal(1_000_000)
_KEEP = timedelta(days=62)
_HOLDS = "spend:holds"


@dataclass(frozen=True)
class Hold:
    id: str
    amount: Decimal
    counters: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Shortfall:
    cap: str  # "run", "background", "day" or "month"
    in_flight: bool  # calls that have not returned may yet leave enough


def _micros(amount: Decimal) -> int:
    return int((amount * _MICRO).to_integral_value(ROUND_CEILING))


def _dollars(micros: str | int | None) -> Decimal:
    return Decimal(micros or 0) / _MICRO


class Spend:
    def __init__(self, store: Store, leases: Leases) -> None:
        self._store = store
        self._leases = leases

    def reserve(
        self, lease: Lease, day: date, least: Decimal, most: Decimal, caps: Mapping[str, Decimal]
    ) -> Hold | Shortfall:
        """Hold `most`, or what the caps leave if that is at least `least` and no other call is about to free more."""
        places = {
            "run": (f"spend:run:{lease.holder}", "total"),
            "background": (f"spend:{day}", "background"),
            "day": (f"spend:{day}", "total"),
            "month": (f"spend:{day:%Y-%m}", "total"),
        }
        counters = (*(places[cap] for cap in caps), (f"spend:tasks:{day}", lease.holder))

        def decide(transaction: Transaction) -> Hold | Shortfall:
            self._leases.fence(transaction, lease)
            left = {cap: limit - _dollars(transaction.read("HGET", *places[cap])) for cap, limit in caps.items()}
            tightest = min(left, key=lambda cap: left[cap])
            tokens = {each.token for each in self._leases.live(transaction).values()}
            holds = transaction.read("SMEMBERS", _HOLDS)
            if orphans := [hold for hold in holds if hold.split(":")[0] not in tokens]:
                transaction.write("SREM", _HOLDS, *orphans)
            rivals = {lease.token} if tightest == "run" else tokens
            in_flight = any(hold.split(":")[0] in rivals for hold in holds)
            if left[tightest] < (most if in_flight else least):
                return Shortfall(tightest, in_flight)
            hold = Hold(f"{lease.token}:{secrets.token_hex(4)}", min(most, left[tightest]), counters)
            transaction.write("SADD", _HOLDS, hold.id)
            self._add(transaction, hold, _micros(hold.amount))
            return hold

        return self._store.transact(decide)

    def settle(self, hold: Hold, cost: Decimal, *, unconfirmed_on: date | None = None) -> None:
        """An unconfirmed cost counts toward the caps like any other, and is also totalled for its day."""

        def decide(transaction: Transaction) -> None:
            transaction.write("SREM", _HOLDS, hold.id)
            if unconfirmed_on and cost:
                transaction.write("HINCRBY", f"spend:{unconfirmed_on}", "unconfirmed", _micros(cost))
                transaction.write("PEXPIRE", f"spend:{unconfirmed_on}", milliseconds(_KEEP))
            self._add(transaction, hold, _micros(cost) - _micros(hold.amount))

        self._store.transact(decide)

    def of_run(self, run_id: str) -> Decimal:
        return _dollars(self._store.call("HGET", f"spend:run:{run_id}", "total"))

    def of_day(self, day: date, part: str = "total") -> Decimal:
        return _dollars(self._store.call("HGET", f"spend:{day}", part))

    def of_month(self, day: date) -> Decimal:
        return _dollars(self._store.call("HGET", f"spend:{day:%Y-%m}", "total"))

    def by_run(self, day: date) -> dict[str, Decimal]:
        return {run: _dollars(micros) for run, micros in self._store.call("HGETALL", f"spend:tasks:{day}").items()}

    @staticmethod
    def _add(transaction: Transaction, hold: Hold, micros: int) -> None:
        for key, field in hold.counters:
            transaction.write("HINCRBY", key, field, micros)
            transaction.write("PEXPIRE", key, milliseconds(_KEEP))
