"""Find a CalDAV server, and find or make Morrow's calendar on it."""

from html import escape
from urllib.parse import urljoin, urlsplit

from agent.calendars.caldav.client import DavClient, Redirected, Resource, xml
from agent.calendars.caldav.collection import CalDavCollection
from agent.core.errors import InputError, Outage, Rejected, SignedOut
from agent.core.settings.calendars import CalDav

TITLE = "Morrow"
# By mail domain. None has been tried against the service itself.
PRESETS = {
    **dict.fromkeys(("icloud.com", "me.com", "mac.com"), "https://caldav.icloud.com/"),
    **dict.fromkeys(("fastmail.com", "fastmail.fm"), "https://caldav.fastmail.com/dav/"),
    **dict.fromkeys(("qq.com", "foxmail.com"), "https://dav.qq.com/"),
    **dict.fromkeys(("163.com", "126.com", "yeah.net"), "https://caldav.163.com/"),
}
_GOOGLE_DOMAINS = ("gmail.com", "googlemail.com")
_ENTRY_POINTS = ("", "/.well-known/caldav", "remote.php/dav/")  # the last is Nextcloud's
_MOST_REDIRECTS = 5


def server_for(address_or_url: str) -> str:
    """Where to start looking, given a mail address, a host name or a URL."""
    given = address_or_url.strip()
    if "://" in given:
        return given
    if "@" not in given or "/" in given:
        return f"https://{given}"
    domain = given.rpartition("@")[2].lower()
    if domain in _GOOGLE_DOMAINS:
        raise InputError("Google's CalDAV takes no app password. Use Google Calendar itself, or another calendar.")
    return PRESETS.get(domain, f"https://{domain}/")


def find_or_create(server_url: str, username: str, password: str) -> str:
    """The URL of Morrow's calendar: the one given, else the account's calendar called Morrow, else a new one."""
    client = DavClient(username, password)
    entry = _entry_point(client, server_url.rstrip("/") + "/")
    if entry.is_calendar:
        return entry.url
    principal = _read(client, _link(entry, "d:current-user-principal"), "c:calendar-home-set")
    home = _link(principal, "c:calendar-home-set").rstrip("/") + "/"
    calendars = [
        each for each in client.properties(home, "d:resourcetype", "d:displayname", depth=1) if each.is_calendar
    ]
    named = [each.url for each in calendars if each.text("d:displayname").casefold() == TITLE.casefold()]
    if len(named) > 1:
        raise InputError(f"Several calendars are called {TITLE}. Give the URL of one: {', '.join(named)}")
    return _trusted(home, named[0]) if named else _create(client, f"{home}{TITLE.lower()}/")


def check(settings: CalDav) -> None:
    """Raises SignedOut, BadCertificate, Outage or Rejected, naming the cause, unless Morrow can use the calendar."""
    CalDavCollection(settings).version()
    client = DavClient(settings.username, settings.password, settings.timeout_seconds)
    calendar = _read(client, settings.url, "d:current-user-privilege-set")
    privileges = {each.tag for each in calendar.find("d:current-user-privilege-set/d:privilege/*")}
    if privileges and privileges.isdisjoint({"{DAV:}all", "{DAV:}write", "{DAV:}write-content"}):
        raise Rejected("CalDAV: this login may read the calendar but not write to it")


def _entry_point(client: DavClient, server_url: str) -> Resource:
    failure: Exception | None = None
    for path in _ENTRY_POINTS:
        try:
            found = _read(client, urljoin(server_url, path), "d:resourcetype", "d:current-user-principal")
        except (Rejected, Outage) as error:
            if isinstance(error, SignedOut):  # another try could lock the account
                raise
            failure = failure or (error if isinstance(error, Outage) else None)
        else:
            if found.is_calendar or found.text("d:current-user-principal/d:href"):
                return found
    raise failure or InputError(f"No CalDAV server answers at {server_url}. Give the URL that your provider names.")


def _read(client: DavClient, url: str, *names: str) -> Resource:
    for _ in range(_MOST_REDIRECTS):
        try:
            found = client.properties(url, *names)
        except Redirected as redirect:
            url = _trusted(url, redirect.url)
        else:
            if found:
                _trusted(url, found[0].url)
                return found[0]
            break
    raise Rejected(f"CalDAV: {url} does not describe itself")


def _link(resource: Resource, name: str) -> str:
    if not (target := resource.text(f"{name}/d:href")):
        raise InputError("The server does not say where this account's calendars are. Give the URL of a calendar.")
    return _trusted(resource.url, urljoin(resource.url, target))


def _trusted(source: str, target: str) -> str:
    """The password follows a link only within the server's own domain, and never from https to http."""
    here, there = urlsplit(source), urlsplit(target)
    domain = here.hostname or ""
    domain = next((known for known in PRESETS if domain.endswith(f".{known}")), domain)
    if there.scheme not in (here.scheme, "https") or not f".{there.hostname}".endswith(f".{domain}"):
        raise InputError(f"The server points to {target[:200]}. If you trust it with your password, give that URL.")
    return target


def _create(client: DavClient, url: str) -> str:
    events_only = '<c:supported-calendar-component-set><c:comp name="VEVENT"/></c:supported-calendar-component-set>'
    properties = f"<d:set><d:prop><d:displayname>{escape(TITLE)}</d:displayname>{events_only}</d:prop></d:set>"
    try:
        client.send("MKCALENDAR", url, xml("c:mkcalendar", properties))
    except Rejected as refusal:
        raise InputError(
            f"The server did not make a calendar ({refusal}). Make one called {TITLE} in your app, and try again."
        ) from None
    return url
