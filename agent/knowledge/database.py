"""The memory's SQLite file: its format, and how it is opened."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from agent.core.errors import InputError, Outage

FORMAT = 1
BUSY_SECONDS = 30

_SCHEMA = (
    # AUTOINCREMENT: a forgotten id never comes to mean another memory.
    """CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL, created TEXT NOT NULL,
        source TEXT NOT NULL, exposed INTEGER NOT NULL, digest BLOB NOT NULL UNIQUE)""",
    "CREATE TABLE keys (key TEXT PRIMARY KEY, entry INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE VIRTUAL TABLE words USING fts5(text, tokenize='porter unicode61 remove_diacritics 2')",
    "CREATE TABLE vectors (entry INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL)",
    "CREATE INDEX vectors_by_model ON vectors (model)",
    f"PRAGMA user_version = {FORMAT}",
)
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection for one operation, so that no thread or fork ever shares one. It commits on the way out."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)) as database, database:
            database.execute("PRAGMA secure_delete = ON")
            _check_format(database, path)
            yield database
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGE:
            raise InputError(
                f"{path} is damaged and was left as it is; restore it from a backup, or move it away to start afresh"
            ) from None
        if code == sqlite3.SQLITE_BUSY:
            raise Outage("memory", f"{path} is locked by another process") from None
        if isinstance(error, sqlite3.OperationalError):
            raise InputError(f"{path} cannot be used: {error}") from None
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be used: {error.strerror}") from None


def _check_format(database: sqlite3.Connection, path: Path) -> None:
    if _format(database) == 0:
        with database:
            database.execute("BEGIN IMMEDIATE")
            if _format(database) == 0:  # Another process may have won the lock first.
                _create(database, path)
    if (found := _format(database)) > FORMAT:
        raise InputError(f"{path} has format {found}, and this Morrow reads up to format {FORMAT}; upgrade Morrow")


def _format(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _create(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise InputError(f"{path} is another program's database and was left as it is; move it away")
    path.chmod(0o600)
    for statement in _SCHEMA:
        database.execute(statement)
