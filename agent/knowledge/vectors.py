"""Keep a vector for each memory, and find the nearest ones."""

import heapq
import sqlite3

import numpy as np

from agent.knowledge.encoder import Encoder, Floats

SIMILARITY_FLOOR = 0.3  # Something is always nearest. Below this cosine it is not related.
ROWS_AT_ONCE = 2000


class VectorIndex:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def backfill(self, database: sqlite3.Connection, limit: int) -> int:
        """Encode the newest entries that have no vector from this model. No lock is held while the model runs."""
        missing = database.execute(
            """SELECT id, text FROM entries WHERE id NOT IN (SELECT entry FROM vectors WHERE model = ?)
            ORDER BY id DESC LIMIT ?""",
            (self._encoder.id, limit),
        ).fetchall()
        if rows := [(self._encoder.id, _quantise(self._encoder.encode(text)), id) for id, text in missing]:
            with database:
                database.execute("BEGIN IMMEDIATE")
                # Selected from entries, in case one was forgotten meanwhile.
                database.executemany("INSERT OR REPLACE INTO vectors SELECT id, ?, ? FROM entries WHERE id = ?", rows)
        return len(rows)

    def nearest(self, database: sqlite3.Connection, query: str, limit: int, exposed: bool) -> list[int]:
        wanted = self._encoder.encode(query)
        trusted = "" if exposed else "AND entry NOT IN (SELECT id FROM entries WHERE exposed)"
        cursor = database.execute(f"SELECT entry, vector FROM vectors WHERE model = ? {trusted}", (self._encoder.id,))
        best: list[tuple[float, int]] = []
        while rows := cursor.fetchmany(ROWS_AT_ONCE):
            ids, blobs = zip(*rows, strict=True)
            vectors = np.frombuffer(b"".join(blobs), np.int8).reshape(len(rows), -1).astype(np.float32)
            cosines = vectors @ wanted / np.linalg.norm(vectors, axis=1)
            related = [(float(cosines[row]), ids[row]) for row in np.flatnonzero(cosines >= SIMILARITY_FLOOR)]
            best = heapq.nlargest(limit, best + related)
        return [id for _, id in best]


def _quantise(vector: Floats) -> bytes:
    """One byte a dimension. Only the direction matters, so the scale is not kept."""
    return bytes(np.round(vector * 127 / np.abs(vector).max()).astype(np.int8))
