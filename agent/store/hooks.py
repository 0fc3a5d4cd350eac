"""The home's `hooks.db`: each call of a hook, from before it is answered until its run is forgotten."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from agent.core.database import Schema
from agent.core.run import RETENTION

FILE_NAME = "hooks.db"
FORMAT = 1
SCHEMA = Schema(
    "hooks",
    FORMAT,
    (
        """CREATE TABLE calls (id TEXT PRIMARY KEY, hook TEXT NOT NULL, at REAL NOT NULL, payload TEXT NOT NULL,
            started INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX calls_by_time ON calls (at)",
        "CREATE INDEX waiting_calls ON calls (at) WHERE NOT started",
    ),
)
_HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class HookCall:
    id: str  # also that of its event
    hook: str
    at: datetime
    has_payload: bool


class HookCalls:
    def __init__(self, home: Path) -> None:
        self._path = home / FILE_NAME

    def add(
        self, call_id: str, hook: str, payload: str, now: datetime, hourly_cap: int
    ) -> Literal["new", "repeated", "over cap"]:
        """On disk when this returns. A repeated id does not count toward the cap."""
        with SCHEMA.connect_or_outage(self._path, write=True) as database:
            if database.execute("SELECT 1 FROM calls WHERE id = ?", (call_id,)).fetchone():
                return "repeated"
            query = "SELECT count(*) FROM calls WHERE at > ? AND at <= ? AND hook = ?"
            if (
                database.execute(query, ((now - _HOUR).timestamp(), (now + _HOUR).timestamp(), hook)).fetchone()[0]
                >= hourly_cap
            ):
                return "over cap"
            database.execute("DELETE FROM calls WHERE started AND at < ?", ((now - RETENTION).timestamp(),))
            database.execute("INSERT INTO calls VALUES (?, ?, ?, ?, 0)", (call_id, hook, now.timestamp(), payload))
        return "new"

    def waiting(self) -> list[HookCall]:
        """Those that are not yet on the calendar, oldest first."""
        if not self._path.exists():  # reading creates nothing
            return []
        with SCHEMA.connect_or_outage(self._path) as database:
            rows = database.execute("SELECT id, hook, at, payload != '' FROM calls WHERE NOT started ORDER BY at")
            return [HookCall(id, hook, datetime.fromtimestamp(at, UTC), bool(has)) for id, hook, at, has in rows]

    def mark_started(self, call_id: str) -> None:
        with SCHEMA.connect_or_outage(self._path) as database:
            database.execute("UPDATE calls SET started = 1 WHERE id = ?", (call_id,))

    def payload(self, call_id: str) -> str | None:
        """None when the call is not known."""
        with SCHEMA.connect_or_outage(self._path) as database:
            row = database.execute("SELECT payload FROM calls WHERE id = ?", (call_id,)).fetchone()
        return row[0] if row else None
