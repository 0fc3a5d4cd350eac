"""The collections of one of the owner's accounts, found anew for each use so that a new or vanished one is noticed."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from agent.calendars.caldav.client import SERVICE, DavClient, NotDav, NotFound, Resource
from agent.calendars.caldav.discovery import Kind, collections_at, entry_point, home_of
from agent.core.errors import InputError, Outage, Rejected
from agent.core.settings.accounts import Account


def client_for(account: Account, service: str) -> DavClient:
    return DavClient(account.login, account.password, account.timeout_seconds, service, account.ca_file)


class DavAccount:
    def __init__(self, account: Account, url: str, kind: Kind) -> None:
        self.client = client_for(account, kind.protocol)
        self._url = url.rstrip("/") + "/"
        self._kind = kind
        self._location = ""

    def collections(self, *properties: str) -> list[Resource]:
        """Never empty: with nothing to read, the owner's day would look free."""
        with self.reading():
            self._location = self._location or self._locate()
            found = collections_at(self.client, self._location, self._kind, *properties)
        if not found:
            raise Outage(self._kind.protocol, f"the account has no {self._kind.noun}")
        return found

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A read that is refused is an outage: only the owner or the server can mend it, and health must show it."""
        try:
            yield
        except (Rejected, InputError) as error:
            self._location = ""
            detail = str(error).removeprefix(f"{self._kind.protocol}: ").removeprefix(f"{SERVICE}: ")
            if isinstance(error, NotFound):
                detail = f"there is no {self._kind.noun} at that address"
            raise Outage(self._kind.protocol, detail) from None

    def _locate(self) -> str:
        """A calendar that was deleted or mistyped is not replaced by the account's others."""
        try:
            self.client.properties(self._url, "d:resourcetype")
        except (Rejected, NotDav) as error:  # a server's front page may still lead on to the account
            if isinstance(error, NotFound) and self._url.count("/") > 4:  # deeper than a prefix such as /nextcloud/
                raise
        entry = entry_point(self.client, self._url, self._kind)
        return entry.url if self._kind.includes(entry) else home_of(self.client, entry, self._kind)


def appointment_calendars(account: DavAccount, work_url: str) -> list[Resource]:
    """Not lists of to-dos, and not Morrow's own calendar at `work_url`, which may be in the same account."""

    def holds_appointments(calendar: Resource) -> bool:
        kinds = {each.get("name") for each in calendar.find("c:supported-calendar-component-set/c:comp")}
        return (not kinds or "VEVENT" in kinds) and unquote(calendar.url).rstrip("/") != unquote(work_url).rstrip("/")

    properties = "d:displayname", "d:current-user-privilege-set", "c:supported-calendar-component-set"
    if found := list(filter(holds_appointments, account.collections(*properties))):
        return found
    raise Outage("CalDAV", "the account has no calendar of appointments; Morrow's own does not count")
