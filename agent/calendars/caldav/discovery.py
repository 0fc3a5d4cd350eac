"""From a server's address to an account's calendars or address books."""

from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from agent.calendars.caldav.client import DavClient, Redirected, Resource
from agent.core.errors import InputError, Outage, Rejected, SignedOut

_MOST_REDIRECTS = 5
# These spread an account over several hosts.
_PROVIDER_DOMAINS = ("icloud.com", "me.com", "mac.com", "fastmail.com", "fastmail.fm", "qq.com", "163.com", "126.com")


@dataclass(frozen=True)
class Kind:
    protocol: str
    noun: str
    resource_type: str
    home_set: str

    def includes(self, resource: Resource) -> bool:
        return bool(resource.find(f"d:resourcetype/{self.resource_type}"))


CALENDAR = Kind("CalDAV", "calendar", "c:calendar", "c:calendar-home-set")
ADDRESS_BOOK = Kind("CardDAV", "address book", "a:addressbook", "a:addressbook-home-set")


def collections_at(client: DavClient, url: str, kind: Kind, *properties: str) -> list[Resource]:
    """The one at this URL, or else those in it. A collection's members are not listed: there may be thousands."""
    itself = client.properties(url, "d:resourcetype", *properties)
    found = (
        itself if any(map(kind.includes, itself)) else client.properties(url, "d:resourcetype", *properties, depth=1)
    )
    return sorted((each for each in found if kind.includes(each) and trusted(url, each.url)), key=lambda each: each.url)


def entry_point(client: DavClient, server_url: str, kind: Kind) -> Resource:
    server_url = server_url.rstrip("/") + "/"
    failure: Exception | None = None
    for path in ("", f"/.well-known/{kind.protocol.lower()}", "remote.php/dav/"):  # the last is Nextcloud's
        try:
            found = read(client, urljoin(server_url, path), "d:resourcetype", "d:current-user-principal")
        except (Rejected, Outage) as error:
            if isinstance(error, SignedOut):  # another try could lock the account
                raise
            failure = failure or (error if isinstance(error, Outage) else None)
        else:
            if kind.includes(found) or found.text("d:current-user-principal/d:href"):
                return found
    raise failure or InputError(
        f"No {kind.protocol} server answers at {server_url}. Give the URL that your provider names."
    )


def home_of(client: DavClient, entry: Resource, kind: Kind) -> str:
    principal = read(client, _link(entry, "d:current-user-principal", kind), kind.home_set)
    return _link(principal, kind.home_set, kind).rstrip("/") + "/"


def read(client: DavClient, url: str, *names: str) -> Resource:
    for _ in range(_MOST_REDIRECTS):
        try:
            found = client.properties(url, *names)
        except Redirected as redirect:
            url = trusted(url, redirect.url)
        else:
            if found:
                trusted(url, found[0].url)
                return found[0]
            break
    raise Rejected(f"CalDAV: {url} does not describe itself")


def trusted(source: str, target: str) -> str:
    """The password follows a link only within the server's own domain, and never from https to http."""
    here, there = urlsplit(source), urlsplit(target)
    domain = here.hostname or ""
    domain = next((known for known in _PROVIDER_DOMAINS if domain.endswith(f".{known}")), domain)
    if there.scheme not in (here.scheme, "https") or not f".{there.hostname}".endswith(f".{domain}"):
        raise InputError(f"The server points to {target[:200]}. If you trust it with your password, give that URL.")
    return target


def _link(resource: Resource, name: str, kind: Kind) -> str:
    if not (target := resource.text(f"{name}/d:href")):
        raise InputError(
            f"The server does not say where this account's {kind.noun}s are. Give the URL of one {kind.noun}."
        )
    return trusted(resource.url, urljoin(resource.url, target))
