"""Keep a vector for each memory, and find the nearest ones."""

import heapq
import math
import sqlite3
from array import array
from collections.abc import Callable, Sequence
from operator import mul
from typing import Protocol

ROWS_AT_ONCE = 2000

Vector = Sequence[float]
Cosines = Callable[[Sequence[bytes], Vector], Sequence[float]]  # of stored vectors with one of length one


class Embeddings(Protocol):
    id: str  # changes with the model

    def encode_all(self, texts: Sequence[str]) -> list[list[float]]: ...


def plain_cosines(stored: Sequence[bytes], wanted: Vector) -> list[float]:
    """Needs no numpy, and is quick enough for some thousands of memories."""
    vectors = (array("b", each) for each in stored)
    return [sum(map(mul, vector, wanted)) / math.hypot(*vector) for vector in vectors]


class VectorIndex:
    def __init__(self, embeddings: Embeddings, cosines: Cosines = plain_cosines) -> None:
        self._embeddings = embeddings
        self._cosines = cosines

    def backfill(self, database: sqlite3.Connection, limit: int) -> int:
        """Encode the newest entries that have no vector from this model. No lock is held while the model runs."""
        model = self._embeddings.id
        missing = database.execute(
            """SELECT id, text FROM entries WHERE id NOT IN (SELECT entry FROM vectors WHERE model = ?)
            ORDER BY id DESC LIMIT ?""",
            (model, limit),
        ).fetchall()
        if missing:
            vectors = self._embeddings.encode_all([text for _, text in missing])
            rows = [(model, _quantise(vector), id) for (id, _), vector in zip(missing, vectors, strict=True)]
            with database:
                database.execute("BEGIN IMMEDIATE")
                # Selected from entries, in case one was forgotten meanwhile.
                database.executemany("INSERT OR REPLACE INTO vectors SELECT id, ?, ? FROM entries WHERE id = ?", rows)
        return len(missing)

    def nearest(self, database: sqlite3.Connection, query: str, limit: int, exposed: bool, floor: float) -> list[int]:
        """Something is always nearest. Below the cosine `floor` it is not related."""
        if not database.execute("SELECT 1 FROM vectors LIMIT 1").fetchone():
            return []
        (vector,) = self._embeddings.encode_all([query])
        length = math.hypot(*vector)
        wanted = [value / length for value in vector]
        trusted = "" if exposed else "AND entry NOT IN (SELECT id FROM entries WHERE exposed)"
        cursor = database.execute(
            f"SELECT entry, vector FROM vectors WHERE model = ? AND length(vector) = ? {trusted}",
            (self._embeddings.id, len(wanted)),
        )
        best: list[tuple[float, int]] = []
        while rows := cursor.fetchmany(ROWS_AT_ONCE):
            ids, stored = zip(*rows, strict=True)
            related = [pair for pair in zip(self._cosines(stored, wanted), ids, strict=True) if pair[0] >= floor]
            best = heapq.nlargest(limit, best + related)
        return [id for _, id in best]


def _quantise(vector: Vector) -> bytes:
    """One byte a dimension. Only the direction matters, so the scale is not kept."""
    largest = max(map(abs, vector))
    return array("b", (round(value * 127 / largest) for value in vector)).tobytes()
