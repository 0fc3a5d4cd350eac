"""Redis and the home each keep a record of the other, so that either one's loss is noticed."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from agent.core.errors import InputError, Outage
from agent.core.state import State, StateFile
from agent.store.connection import Store, Transaction
from agent.text.catalog import Reason

_POSITION, _COPY, _LAST_CHECK = "position", "state", "install:checked"


class LedgerPosition:
    """A number that only grows. It is written to Redis and then to the home, so Redis's is never the smaller one
    unless Redis has lost writes. It counts milliseconds, and so says roughly when the lost writes began."""

    def __init__(self, store: Store, state: StateFile) -> None:
        self._store = store
        self._state = state

    def lost_since(self, state: State) -> datetime | None:
        """`state` must have been read before this call. None when Redis has every write that the home knows of."""
        position = _number(self._store.get(_POSITION))
        return datetime.fromtimestamp(position / 1000, UTC) if position < state.ledger_position else None

    def advance(self) -> None:
        """Call this around an outward effect. Raises Outage while Redis is behind, or the home cannot be written."""
        try:
            with self._state.edit() as state:
                if not self._store.get("format"):  # wiped, which the next tick reports
                    return
                if self.lost_since(state):
                    raise Outage("Redis", "its records are older than they were; the next tick deals with that")
                self.catch_up(state)
        except InputError as error:
            raise Outage("The home", str(error)) from None

    def catch_up(self, state: State) -> None:
        """Give Redis, and the state being edited, a position past all earlier ones."""

        def decide(transaction: Transaction) -> int:
            earlier = max(_number(transaction.get(_POSITION)), state.ledger_position)
            position = max(earlier + 1, int(self._store.clock().timestamp() * 1000))
            transaction.write("SET", _POSITION, position)
            return position

        state.ledger_position = self._store.transact(decide)


class ServerCheck(BaseModel, frozen=True):
    """The latest comparison with the remote server."""

    at: AwareDatetime
    answered: bool = True
    problem: Literal["", "clock", "standby"] = ""
    cause: Reason | None = None


class InstallRecords:
    """What every worker on this Redis shares: a copy of `state.json`, and the latest check."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def state_copy(self) -> State | None:
        return _state(self._store.get(_COPY))

    def update_state_copy(self, change: Callable[[State | None], State]) -> None:
        def decide(transaction: Transaction) -> None:
            stored = _state(transaction.get(_COPY))
            if (changed := change(stored)) != stored:
                transaction.write("SET", _COPY, changed.model_dump_json(exclude_defaults=True))

        self._store.transact(decide)

    def last_check(self) -> ServerCheck | None:
        try:
            return ServerCheck.model_validate_json(self._store.get(_LAST_CHECK) or "")
        except ValidationError:
            return None

    def save_check(self, check: ServerCheck) -> None:
        self._store.call("SET", _LAST_CHECK, check.model_dump_json(exclude_defaults=True))


def _number(raw: str | None) -> int:
    return int(raw) if raw and raw.isdecimal() and len(raw) < 15 else 0


def _state(raw: str | None) -> State | None:
    try:
        return State.model_validate_json(raw or "")
    except ValidationError:
        return None
