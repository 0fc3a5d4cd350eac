"""Search by meaning, with a local model or a provider's. When it fails, keywords alone still work."""

import sqlite3
import time
from collections.abc import Callable

from agent.core.errors import InputError, Outage
from agent.core.log import log
from agent.knowledge.embedder import load_model, vector_index
from agent.knowledge.vectors import Embeddings, VectorIndex
from agent.text.catalog import Reason

SIMILARITY_FLOOR = 0.3
BACKFILL_BATCH = 32
_HOLD_OFF_SECONDS = 60  # so that a provider that is down does not delay every search of a run


class Meaning:
    def __init__(
        self,
        embedder: str | Embeddings,
        floor: float = SIMILARITY_FLOOR,
        tell_owner: Callable[[Reason], None] = lambda cause: None,
    ) -> None:
        """A string names a local model."""
        self._embedder = embedder
        self._floor = floor
        self._tell_owner = tell_owner
        self._retry_at = 0.0

    def check(self) -> None:
        """Raises what keeps it from working."""
        if isinstance(self._embedder, str):
            load_model(self._embedder)
        else:
            self._embedder.encode_all(["Morrow"])

    def backfill(self, database: sqlite3.Connection, limit: int) -> int:
        index = self._index()
        return index.backfill(database, limit) if index else 0

    def nearest(self, database: sqlite3.Connection, query: str, limit: int, exposed: bool) -> list[int]:
        if time.monotonic() < self._retry_at or not (index := self._index()):
            return []
        try:
            index.backfill(database, BACKFILL_BATCH)
            return index.nearest(database, query, limit, exposed, self._floor)
        except Outage as outage:
            log.warning("memory is searched by keywords alone", cause=str(outage))
        except InputError as error:
            self._tell_owner(error.reason)
        self._retry_at = time.monotonic() + _HOLD_OFF_SECONDS
        return []

    def _index(self) -> VectorIndex | None:
        return vector_index(self._embedder) if isinstance(self._embedder, str) else VectorIndex(self._embedder)
