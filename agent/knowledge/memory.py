"""What Morrow knows about its owner: facts, preferences and insights."""

import hashlib
import math
import sqlite3
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from agent.core.errors import InputError
from agent.knowledge.contradictions import contradicts
from agent.knowledge.database import connect
from agent.knowledge.meaning import BACKFILL_BATCH, Meaning
from agent.knowledge.words import in_other_scripts, index_terms, keywords, longer_forms, topic_words
from agent.text.strings import encodable, one_line

TEXT_LIMIT = 2000
RESULT_LIMIT = 1_000_000
MAX_QUERY_WORDS = 1000  # Of a long query, this many words are looked up,
MAX_SEARCH_WORDS = 48  # and the rarest of them are searched for.
COMMON = 2000  # A word in this many entries is a poor match and slow to rank.
CANDIDATES = 50  # that are checked for a contradiction

_SELECT = "SELECT id, text, created, source, exposed FROM entries"


@dataclass(frozen=True)
class Entry:
    id: int
    text: str
    created: datetime
    source: str
    exposed: bool


class Memory:
    """The file is opened by each call, not here, so a damaged one stops only the work that needs it."""

    def __init__(self, path: Path, meaning: Meaning | None = None) -> None:
        self.path = path
        self.meaning = meaning

    def add(
        self,
        text: str,
        *,
        source: str,
        now: datetime,
        key: str = "",
        exposed: bool = False,
        replaces: int | None = None,
    ) -> Entry:
        """A key that was used before changes nothing, and gives the same id even if that entry is forgotten."""
        text, source = _valid_utf8(text).strip(), one_line(_valid_utf8(source), 500)
        if not text:
            raise InputError("A memory needs some text")
        if len(text) > TEXT_LIMIT:
            raise InputError(f"A memory holds at most {TEXT_LIMIT:,} characters; keep longer text in a note")
        now = now.astimezone(UTC)
        with connect(self.path) as database:
            database.execute("BEGIN IMMEDIATE")
            if used := database.execute("SELECT entry FROM keys WHERE key = ?", (key,)).fetchone():
                return _get(database, used[0]) or Entry(used[0], text, now, source, exposed)
            if replaces is not None and _get(database, replaces) is None:
                raise InputError(f"There is no memory {replaces} to replace")
            entry = _insert(database, text, now, source, exposed)
            if replaces is not None and replaces != entry.id:
                _delete(database, replaces)
            if key:
                database.execute("INSERT INTO keys VALUES (?, ?)", (key, entry.id))
            return entry

    def search(self, query: str, limit: int = 5, *, exposed: bool = True) -> list[Entry]:
        """The most relevant first. `exposed=False` leaves out what exposed runs wrote."""
        return self._find(query, keywords(query), _clamp(limit), exposed, strict=False)

    def relevant(self, query: str, limit: int, *, exposed: bool) -> list[Entry]:
        """Like `search`, without what shares only an everyday word, or matches far worse than the best."""
        return self._find(query, topic_words(query), _clamp(limit), exposed, strict=True)

    def contradicted_by(self, text: str) -> list[Entry]:
        with connect(self.path) as database:
            entries = (_get(database, id) for id in _by_keywords(database, keywords(text), CANDIDATES, True))
            return [entry for entry in entries if entry and contradicts(text, entry.text)]

    def backfill(self, limit: int = BACKFILL_BATCH) -> int:
        """Make up to `limit` missing vectors, and return how many. Each search does one batch of this."""
        if self.meaning is None:
            return 0
        with connect(self.path) as database:
            return self.meaning.backfill(database, _clamp(limit))

    def recent(self, limit: int) -> list[Entry]:
        with connect(self.path) as database:
            return [_entry(*row) for row in database.execute(f"{_SELECT} ORDER BY id DESC LIMIT ?", (_clamp(limit),))]

    def get(self, id: int) -> Entry | None:
        with connect(self.path) as database:
            return _get(database, id)

    def forget(self, id: int) -> bool:
        with connect(self.path) as database:
            database.execute("BEGIN IMMEDIATE")
            if _get(database, id) is None:
                return False
            _delete(database, id)
            return True

    def _find(self, query: str, words: list[str], limit: int, exposed: bool, *, strict: bool) -> list[Entry]:
        with connect(self.path) as database:
            forms = _with_longer_forms(database, words)
            found = _by_keywords(database, forms, limit, exposed)
            if strict and len(found) > 1:
                found = _without_weak(database, found, forms)
            if words and self.meaning:
                found = _merge_rankings(self.meaning.nearest(database, query, limit, exposed), found)[:limit]
            return [entry for id in found if (entry := _get(database, id))]


def _valid_utf8(text: str) -> str:
    return encodable(text.replace("\0", ""))


def _clamp(limit: int) -> int:
    return max(0, min(limit, RESULT_LIMIT))


def _entry(id: int, text: str, created: str, source: str, exposed: int) -> Entry:
    return Entry(id, text, datetime.fromisoformat(created), source, bool(exposed))


def _get(database: sqlite3.Connection, id: int) -> Entry | None:
    row = database.execute(f"{_SELECT} WHERE id = ?", (id,)).fetchone() if 0 < id < 2**63 else None
    return _entry(*row) if row else None


def _insert(database: sqlite3.Connection, text: str, now: datetime, source: str, exposed: bool) -> Entry:
    digest = hashlib.sha256(" ".join(text.split()).encode()).digest()[:16]
    if not exposed:  # A trusted run that saves the same words clears the exposed flag.
        database.execute("UPDATE entries SET exposed = 0, source = ? WHERE digest = ? AND exposed", (source, digest))
    if same := database.execute(f"{_SELECT} WHERE digest = ?", (digest,)).fetchone():
        return _entry(*same)
    row = (text, now.isoformat(), source, exposed, digest)
    (id,) = database.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id", row).fetchone()
    database.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (id, index_terms(text)))
    return Entry(id, text, now, source, exposed)


def _delete(database: sqlite3.Connection, id: int) -> None:
    database.execute("DELETE FROM entries WHERE id = ?", (id,))
    database.execute("DELETE FROM words WHERE rowid = ?", (id,))
    database.execute("DELETE FROM vectors WHERE entry = ?", (id,))


def _with_longer_forms(database: sqlite3.Connection, words: list[str]) -> list[str]:
    """The index knows whole words only, so "서울" has to be looked up as "서울에서"."""
    if not (partial := in_other_scripts(words)[:MAX_SEARCH_WORDS]):
        return words
    database.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, words, row)")
    terms = (term for (term,) in database.execute("SELECT term FROM terms WHERE term >= char(0x370)"))
    return list(dict.fromkeys([*words, *longer_forms(partial, terms)]))


def _by_keywords(database: sqlite3.Connection, words: list[str], limit: int, exposed: bool) -> list[int]:
    count = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
    counts = {word: database.execute(count, (f'"{word}"', COMMON)).fetchone()[0] for word in words[:MAX_QUERY_WORDS]}
    present = sorted((word for word in counts if counts[word]), key=counts.__getitem__)[:MAX_SEARCH_WORDS]
    rare = [word for word in present if counts[word] < COMMON]
    found = _ranked(database, rare, limit, exposed)
    if len(found) < limit and rare != present:
        return _ranked(database, present, limit, exposed)
    return found


def _ranked(database: sqlite3.Connection, words: list[str], limit: int, exposed: bool) -> list[int]:
    if not words:
        return []
    rows = database.execute(
        """SELECT id FROM words CROSS JOIN entries ON id = words.rowid
        WHERE words MATCH ? AND exposed <= ? ORDER BY bm25(words), id DESC LIMIT ?""",
        (" OR ".join(f'"{word}"' for word in words), exposed, limit),
    )
    return [id for (id,) in rows]


def _without_weak(database: sqlite3.Connection, ids: list[int], words: list[str]) -> list[int]:
    """Rare words weigh most. A word that only one entry holds is always enough."""
    (total,) = database.execute("SELECT count(*) FROM entries").fetchone()
    scores = dict.fromkeys(ids, 0.0)
    for word in words[:MAX_QUERY_WORDS]:
        rows = database.execute("SELECT rowid FROM words WHERE words MATCH ? LIMIT ?", (f'"{word}"', COMMON))
        holders = {id for (id,) in rows}
        for id in holders & scores.keys():
            scores[id] += math.log(1 + total / len(holders))
    floor = min(max(scores.values()), 2 * math.log(1 + total)) / 3
    return [id for id in ids if scores[id] >= floor]


def _merge_rankings(*rankings: list[int]) -> list[int]:
    """Reciprocal rank fusion: what both rankings found comes first, and a tie goes to the first ranking."""
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, id in enumerate(ranking):
            scores[id] = scores.get(id, 0) + 1 / (60 + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)
