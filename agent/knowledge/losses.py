"""Notice a database or a vault that is not the one that Morrow left.

Each is made anew when it is missing, so a lost one looks like a young one. Each therefore carries a mark,
which `state.json` remembers.
"""

import secrets
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from agent.core.errors import InputError
from agent.core.state import StateFile
from agent.text.catalog import Reason, reason

_DATABASES = {  # each one's file, and the table that holds what the owner would miss
    "memory": ("memory.db", "entries"),
    "conversation": ("messages.db", "messages"),
    "chats": ("messengers.db", "messages"),
}
STORES = (*_DATABASES, "vault")
_VAULT_MARKER = Path(".morrow", "known")
_BUSY_SECONDS = 0.2  # health asks every few seconds, and must not wait for a writer


def lost_stores(home: Path, *, thorough: bool = False) -> dict[str, Reason]:
    return {name: cause for name in STORES if (cause := loss_of(home, name, thorough=thorough))}


def loss_of(home: Path, name: str, *, thorough: bool = False) -> Reason | None:
    """Why one of STORES is lost, if it is. A store that is seen for the first time is given its mark.

    `thorough` reads the whole of a database for damage.
    """
    state_file = StateFile(home)
    known = state_file.read().store_ids
    if name == "vault":
        is_gone = _differs(state_file, name, known, _vault_id(home / name, assign=name not in known))
        return reason("recovery.vault_gone", path=str(home / name)) if is_gone else None
    file, table = _DATABASES[name]
    try:
        found = _database_id(home / file, table, assign=name not in known, thorough=thorough)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_READONLY):
            return None  # that is no loss, and a write that meets it names it
        return reason("recovery.database_damaged", path=str(home / file))
    is_emptied = _differs(state_file, name, known, found)
    return reason("recovery.database_emptied", path=str(home / file)) if is_emptied else None


def accept_losses(home: Path) -> None:
    """Take the stores as they are now."""
    with StateFile(home).edit() as state:
        state.store_ids = {}


def _differs(state_file: StateFile, name: str, known: dict[str, str], found: str) -> bool:
    if name not in known and found:
        with suppress(InputError), state_file.edit() as state:  # a home that cannot be written is reported elsewhere
            state.store_ids[name] = found
    return known.get(name, found) != found


def _database_id(path: Path, table: str, *, assign: bool, thorough: bool) -> str:
    """Empty for a database that has never held anything."""
    if not path.exists():
        return ""
    address = f"{path.resolve().as_uri()}?mode=rw"
    with closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS, isolation_level=None)) as database:
        if not database.execute("PRAGMA user_version").fetchone()[0]:
            return ""
        if thorough and database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError
        if database.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone() and assign:
            with database:
                database.execute("BEGIN IMMEDIATE")
                if not database.execute("PRAGMA application_id").fetchone()[0]:
                    database.execute(f"PRAGMA application_id = {1 + secrets.randbelow(2**31 - 1)}")
        return str(database.execute("PRAGMA application_id").fetchone()[0] or "")


def _vault_id(root: Path, *, assign: bool) -> str:
    """A vault needs no more than a marker, since nothing but this function makes it."""
    marker = root / _VAULT_MARKER
    with suppress(OSError):  # a read-only vault gets none, and fails its first write with the cause
        if assign and root.is_dir():
            marker.parent.mkdir(exist_ok=True)
            marker.touch()
        return "marked" if marker.exists() else ""
    return ""
