"""The memory's SQLite file: its format, and how it is opened."""

from agent.core.database import Schema

FORMAT = 1

_SCHEMA = (
    # AUTOINCREMENT: a forgotten id never comes to mean another memory.
    """CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL, created TEXT NOT NULL,
        source TEXT NOT NULL, exposed INTEGER NOT NULL, digest BLOB NOT NULL UNIQUE)""",
    "CREATE TABLE keys (key TEXT PRIMARY KEY, entry INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE VIRTUAL TABLE words USING fts5(text, tokenize='porter unicode61 remove_diacritics 2')",
    "CREATE TABLE vectors (entry INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL)",
    "CREATE INDEX vectors_by_model ON vectors (model)",
)

connect = Schema("memory", FORMAT, _SCHEMA).connect
