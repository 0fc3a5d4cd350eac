"""How far a run has got: its clones' checkpoints and its effects. Writes are fenced by its lease."""

from datetime import timedelta
from typing import Literal

from pydantic import BaseModel, ValidationError

from agent.core.run import RETENTION
from agent.store.connection import Store, Transaction
from agent.store.flags import milliseconds
from agent.store.leases import Lease, Leases
from agent.text.catalog import Reason


class Effect(BaseModel, frozen=True):
    kind: str
    summary: str  # what a successor is told
    state: Literal["begun", "done"] = "done"  # "begun" that is found later means that nobody knows
    result: str = ""
    exposed: bool = False
    run: str = ""  # the last run of its line to ask for it
    clone: str = ""  # the path of the clone that caused it
    description: Reason | None = None  # `summary`, for the owner


_TOOL_KEPT = timedelta(hours=1)
_UNREADABLE = Effect(kind="unknown", summary="an action whose record is damaged", state="begun")


class Progress:
    def __init__(self, store: Store, leases: Leases) -> None:
        self._store = store
        self._leases = leases

    def checkpoint(self, run_id: str, name: str) -> str | None:
        saved: str | None = self._store.call("HGET", f"checkpoints:{run_id}", name)
        return saved

    def save_checkpoint(self, lease: Lease, name: str, content: str) -> None:
        self._fenced(lease, f"checkpoints:{lease.holder}", name, content)

    def drop_checkpoints(self, run_id: str) -> None:
        self._store.call("DEL", f"checkpoints:{run_id}")

    def running_tool(self, run_id: str) -> str:
        return self._store.get(f"tool:{run_id}") or ""

    def set_running_tool(self, run_id: str, name: str) -> None:
        self._store.call("SET", f"tool:{run_id}", name, "PX", milliseconds(_TOOL_KEPT))

    def effects(self, keys: str) -> dict[str, Effect]:
        return {key: self._effect(raw) for key, raw in self._store.call("HGETALL", f"effects:{keys}").items()}

    def effect(self, keys: str, key: str) -> Effect | None:
        raw = self._store.call("HGET", f"effects:{keys}", key)
        return None if raw is None else self._effect(raw)

    def save_effect(self, lease: Lease, keys: str, key: str, effect: Effect) -> None:
        self._fenced(lease, f"effects:{keys}", key, effect.model_dump_json())

    def _fenced(self, lease: Lease, key: str, field: str, content: str) -> None:
        def decide(transaction: Transaction) -> None:
            self._leases.fence(transaction, lease)
            transaction.write("HSET", key, field, content)
            transaction.write("PEXPIRE", key, milliseconds(RETENTION))

        self._store.transact(decide)

    @staticmethod
    def _effect(raw: str) -> Effect:
        try:
            return Effect.model_validate_json(raw)
        except ValidationError:
            return _UNREADABLE
