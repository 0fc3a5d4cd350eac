"""Things that the owner must hear. Noticing records them, once; telling is a later step."""

from collections.abc import Callable
from datetime import datetime, timedelta

from pydantic import BaseModel

from agent.core.run import RETENTION, stable_key
from agent.store.connection import Store, Transaction
from agent.store.flags import Flags
from agent.store.table import DAMAGED, Table

_KEYS_A_LINE = 50


class Notice(BaseModel, frozen=True):
    """A line for the next digest."""

    key: str
    text: str  # Markdown
    created: datetime
    exposed: bool = False
    is_open: bool = True

    def close(self) -> "Notice":
        """The text is dropped, since it may be private and nothing reads it again."""
        return self.model_copy(update={"is_open": False, "text": ""})


class Alert(BaseModel, frozen=True):
    """Trouble that goes out through Apprise, which needs neither a channel nor the model."""

    key: str
    title: str
    body: str
    created: datetime
    is_open: bool = True

    def close(self) -> "Alert":
        return self.model_copy(update={"is_open": False})


class Notices:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._flags = Flags(store)
        self.lines = Table(store, "notice", Notice, keep=timedelta(days=1))
        self.alerts = Table(store, "alert", Alert)

    def tell(self, key: str, text: str, *, exposed: bool = False, quiet_for: timedelta = RETENTION) -> None:
        """Queue a line unless one with this key was queued within `quiet_for`."""
        notice = Notice(key=key, text=text, created=self._store.clock(), exposed=exposed)

        def decide(transaction: Transaction) -> None:
            if self._flags.claim(transaction, f"told:{key}", keep=quiet_for):
                self.lines.put(notice, transaction)

        self._store.transact(decide)

    def tell_of_damaged_records(self, words: Callable[[str], str]) -> None:
        """`words` makes the line from a list of their keys."""
        if keys := sorted(self._store.call("SMEMBERS", DAMAGED))[:_KEYS_A_LINE]:
            self.tell(f"damaged:{stable_key(*keys)}", words(", ".join(keys)))
            self._store.call("SREM", DAMAGED, *keys)

    def alert(self, key: str, title: str, body: str) -> None:
        self.alerts.add(Alert(key=key, title=title, body=body, created=self._store.clock()))
