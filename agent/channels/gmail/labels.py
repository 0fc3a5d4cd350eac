"""Gmail's labels by name. A custom label gets a new id when it is deleted and created again."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress

from agent.core.errors import Duplicate, Outage
from agent.google.session import GoogleSession, Identified, Shape

HANDLED = "morrow-handled"
ACTING = "morrow-acting"
CACHE_SECONDS = 300  # a renamed label keeps its id, so only reading the list again reveals it
_BUILT_IN = re.compile(r"INBOX|UNREAD|SENT|DRAFT|SPAM|TRASH|STARRED|IMPORTANT|CHAT|CATEGORY_[A-Z]+")


class Label(Identified):
    name: str


class _Labels(Shape):
    labels: tuple[Label, ...] = ()


def list_labels(session: GoogleSession) -> tuple[Label, ...]:
    request = session.resource("gmail.users.labels").list(userId="me")
    return session.call(request, _Labels, repeatable=True).labels


class Labels:
    def __init__(self, session: GoogleSession) -> None:
        self._session = session
        self._ids: dict[str, str] = {}
        self._cached_until = 0.0

    def names(self, ids: Iterable[str]) -> frozenset[str]:
        """Gmail's own and Morrow's. Other labels are left out."""
        built_in = {each for each in ids if _BUILT_IN.fullmatch(each)}
        custom = set(ids) - built_in
        if custom and (self._is_stale() or not custom <= set(self._ids.values())):
            self.reload()
        return frozenset(built_in | {name for name in (HANDLED, ACTING) if self._ids.get(name) in custom})

    def ids(self, names: Iterable[str], *, create: bool) -> list[str]:
        found = (name if _BUILT_IN.fullmatch(name) else self._id(name, create) for name in names)
        return [each for each in found if each]

    def reload(self) -> None:
        self._ids = {label.name.lower(): label.id for label in list_labels(self._session)}
        self._cached_until = time.monotonic() + CACHE_SECONDS

    def _is_stale(self) -> bool:
        return time.monotonic() >= self._cached_until

    def _id(self, name: str, create: bool) -> str | None:
        if self._is_stale() or name.lower() not in self._ids:
            self.reload()
        if create and name.lower() not in self._ids:
            with suppress(Duplicate):  # another worker was first
                request = self._session.resource("gmail.users.labels").create(userId="me", body={"name": name})
                self._session.call(request, Identified, repeatable=True)
            self.reload()
            if name.lower() not in self._ids:
                raise Outage("Gmail", "a new label is not listed yet")
        return self._ids.get(name.lower())
