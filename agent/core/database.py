"""A SQLite file in the home, with a format number. Its failures name the file and say what to do."""

import errno
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from agent.core.disk_errors import file_error
from agent.core.errors import InputError, Outage

BUSY_SECONDS = 30
_ERRNOS = {sqlite3.SQLITE_FULL: errno.ENOSPC, sqlite3.SQLITE_READONLY: errno.EACCES}
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@dataclass(frozen=True)
class Schema:
    name: str  # of the store, in an Outage
    format: int
    statements: Sequence[str]

    @contextmanager
    def connect(self, path: Path) -> Iterator[sqlite3.Connection]:
        """A connection for one operation, so that no thread or fork ever shares one. It commits on the way out."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)) as database, database:
                database.execute("PRAGMA secure_delete = ON")
                self._check_format(database, path)
                yield database
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _DAMAGE:
                advice = "restore it from a backup, or move it away to start afresh"
                raise InputError(f"{path} is damaged and was left as it is; {advice}") from None
            if code == sqlite3.SQLITE_BUSY:
                raise Outage(self.name, f"{path} is locked by another process") from None
            if isinstance(error, sqlite3.OperationalError):
                raise file_error(path, OSError(_ERRNOS.get(code), str(error))) from None
            raise
        except OSError as error:
            raise file_error(path, error) from None

    @contextmanager
    def connect_or_outage(self, path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """For work that must wait rather than be given up: a full disk or a damaged file is no fault of its own."""
        try:
            with self.connect(path) as database:
                if write:
                    database.execute("BEGIN IMMEDIATE")
                yield database
        except InputError as error:
            raise Outage(self.name, str(error)) from None

    def _check_format(self, database: sqlite3.Connection, path: Path) -> None:
        if _format(database) == 0:
            with database:
                database.execute("BEGIN IMMEDIATE")
                if _format(database) == 0:  # another process may have won the lock first
                    self._create(database, path)
        if (found := _format(database)) > self.format:
            raise InputError(
                f"{path} has format {found}, and this Morrow reads up to format {self.format}; upgrade Morrow"
            )

    def _create(self, database: sqlite3.Connection, path: Path) -> None:
        if database.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(f"{path} is another program's database and was left as it is; move it away")
        path.chmod(0o600)
        for statement in (*self.statements, f"PRAGMA user_version = {self.format}"):
            database.execute(statement)


def copy_database(source: Path, target: Path) -> None:
    """A consistent copy, even while others write. Raises InputError if the source is damaged."""
    target.touch(0o600)
    try:
        with closing(sqlite3.connect(source, BUSY_SECONDS)) as database, closing(sqlite3.connect(target)) as copy:
            database.backup(copy)
            is_whole = copy.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok"
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGE:
            raise file_error(source, OSError(None, str(error))) from None
        is_whole = False
    if not is_whole:
        raise InputError(f"{source} is damaged.")


def _format(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])
