"""A local copy of a collection, shared by the processes of one home.

It spares fetching every file for each listing. It also remembers deleted events, which a collection does not.
Losing it costs one full fetch: the ledger knows what Morrow has written, too.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from agent.calendars.ical.collection import CACHE_FOLDER, Collection, Item
from agent.calendars.ical.document import FOREVER, Document, Unreadable
from agent.core.clock import Clock
from agent.core.errors import Outage
from agent.core.run import RETENTION, stable_key
from agent.text.strings import encodable

_FORMAT = 1  # part of the file's name, so a new format starts afresh
_LOCK_SECONDS = 60
_FETCHED_AT_ONCE = 200
_ZONE_MARGIN = timedelta(days=2)  # floating times move when the owner's zone changes
_SCHEMA = """
CREATE TABLE IF NOT EXISTS items (name TEXT PRIMARY KEY, etag, text, deleted, event_id, first, last, properties);
CREATE INDEX IF NOT EXISTS items_by_id ON items (event_id);
CREATE INDEX IF NOT EXISTS items_by_end ON items (last);
CREATE TABLE IF NOT EXISTS attempts (name TEXT PRIMARY KEY, version, at);
CREATE TABLE IF NOT EXISTS synced (one PRIMARY KEY, version);
"""


@dataclass(frozen=True)
class Copy(Item):
    deleted: bool


class Mirror:
    def __init__(self, home: Path, address: str, collection: Collection, zone: ZoneInfo, clock: Clock) -> None:
        self._path = home / CACHE_FOLDER / f"{stable_key(address, _FORMAT)}.db"
        self._collection = collection
        self._zone = zone
        self._clock = clock

    def overlapping(self, start: datetime, end: datetime, having: tuple[str, str] | None) -> list[Copy]:
        """As the collection is now. There may be more than were asked for, and deleted ones come first."""
        with self._locked() as database:
            self._sync(database)
            wanted = (start - _ZONE_MARGIN).timestamp(), (end + _ZONE_MARGIN).timestamp(), "=".join(having or ())
            return _copies(database, "last >= ? AND first <= ? AND instr(properties, ?)", wanted)

    def find(self, event_id: str) -> Copy | None:
        """As the collection is now."""
        with self._locked() as database:
            known = _by_id(database, event_id)
            if known and not known.deleted:
                self._refresh(database, [known.name])
                known = _by_id(database, event_id)
            if known is None or known.deleted:  # it may be new, or have another name now
                self._sync(database)
            return _by_id(database, event_id)

    def refresh(self, name: str) -> Copy | None:
        with self._locked() as database:
            self._refresh(database, [name])
            return next(iter(_copies(database, "name = ?", [name])), None)

    def knows(self, event_id: str) -> bool:
        """Whether it was ever seen in the collection."""
        with self._locked() as database:
            return _by_id(database, event_id) is not None

    def begin_create(self, name: str) -> bool:
        """Record that a file is about to be made. False if an earlier try may have made it."""
        version = self._collection.version()
        with self._locked() as database:
            earlier = database.execute("SELECT version FROM attempts WHERE name = ?", [name]).fetchone()
            if earlier:
                return bool(version and version == earlier[0])  # nothing at all has been written since
            database.execute("INSERT INTO attempts VALUES (?, ?, ?)", (name, version, self._clock().timestamp()))
            return True

    def cancel_create(self, name: str) -> None:
        with self._locked() as database:
            database.execute("DELETE FROM attempts WHERE name = ?", [name])

    def _sync(self, database: sqlite3.Connection) -> None:
        (known_version,) = database.execute("SELECT version FROM synced").fetchone() or ("",)
        version, etags = self._collection.etags(known_version)
        if etags is None:
            return
        known = dict(database.execute("SELECT name, etag FROM items WHERE deleted IS NULL"))
        changed = [name for name, etag in etags.items() if not etag or known.get(name) != etag]
        self._mark_deleted(database, list(known.keys() - etags.keys()))
        for first in range(0, len(changed), _FETCHED_AT_ONCE):
            if first:  # a long first fetch that is cut off goes on from here
                database.executescript("BEGIN IMMEDIATE")  # commits what came before
            self._refresh(database, changed[first : first + _FETCHED_AT_ONCE])
        if version != known_version:
            old = (self._clock() - RETENTION).timestamp()
            database.execute("DELETE FROM items WHERE deleted < ? AND (last < ? OR properties = '')", (old, old))
            database.execute("DELETE FROM attempts WHERE at < ?", [old])
            database.execute("REPLACE INTO synced VALUES (1, ?)", [version])

    def _refresh(self, database: sqlite3.Connection, names: Sequence[str]) -> None:
        items = self._collection.fetch(names)
        for item in items:
            same = "SELECT 1 FROM items WHERE name = ? AND etag = ? AND text = ? AND deleted IS NULL"
            if not database.execute(same, (item.name, item.etag, item.text)).fetchone():
                row = item.name, item.etag, item.text, *self._index(item)
                database.execute("REPLACE INTO items VALUES (?, ?, ?, NULL, ?, ?, ?, ?)", row)
                database.execute("DELETE FROM attempts WHERE name = ?", [item.name])
        self._mark_deleted(database, list(set(names) - {item.name for item in items}))

    def _mark_deleted(self, database: sqlite3.Connection, names: list[str]) -> None:
        rows = [(self._clock().timestamp(), name) for name in names]
        database.executemany("UPDATE items SET deleted = ? WHERE name = ? AND deleted IS NULL", rows)

    def _index(self, item: Item) -> tuple[str | None, float | None, float | None, str]:
        try:
            document = Document(item.text, self._zone)
            if not document.components:  # a to-do or a journal entry, which nobody expects to run
                return None, None, None, ""
            first, last = document.extent()
            properties = "\n".join(map("=".join, document.whole().properties.items()))
            return document.id, first.timestamp(), last.timestamp(), properties
        except Unreadable:  # it is in every listing, so that the owner hears of it
            return None, FOREVER[0].timestamp(), FOREVER[1].timestamp(), ""

    @contextmanager
    def _locked(self) -> Iterator[sqlite3.Connection]:
        """Held while the collection is read, so that an older answer never replaces a newer one."""
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, _LOCK_SECONDS, isolation_level=None)) as database, database:
                database.executescript(f"BEGIN IMMEDIATE; {_SCHEMA}")
                yield database
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self._path.unlink(missing_ok=True)  # the next call makes it anew
            raise Outage("The calendar", f"its copy in {self._path.parent} cannot be used ({error})") from None


def _copies(database: sqlite3.Connection, condition: str, values: Sequence[object]) -> list[Copy]:
    query = f"SELECT name, etag, text, deleted FROM items WHERE {condition} ORDER BY deleted IS NULL"
    return [
        Copy(name, etag, text, deleted is not None) for name, etag, text, deleted in database.execute(query, values)
    ]


def _by_id(database: sqlite3.Connection, event_id: str) -> Copy | None:
    copies = _copies(database, "event_id = ?", [encodable(event_id)])
    return copies[-1] if copies else None
