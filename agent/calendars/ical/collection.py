"""Where the files of one calendar are kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from agent.core.errors import Outage

CACHE_FOLDER = "calendar-cache"  # in the home; all of it can be made anew


class NotWritten(Outage):
    """A write failed, and certainly changed nothing. After any other Outage, it may have."""


@dataclass(frozen=True)
class Item:
    """One file: an event, or a series with its changed instances."""

    name: str
    etag: str
    text: str


class Collection(Protocol):
    def version(self) -> str:
        """Changes with every write. Empty when the collection cannot say."""

    def etags(self, known_version: str) -> tuple[str, dict[str, str] | None]:
        """The version, and each file's etag by its name. None in place of those if nothing has changed."""

    def fetch(self, names: Sequence[str]) -> list[Item]:
        """Those that exist."""

    def put(self, name: str, text: str, etag: str | None) -> None:
        """With no etag, create it. Raises Stale if it exists then, or has another etag."""

    def delete(self, name: str) -> None:
        """Succeeds when it is already gone."""
