"""Find a CalDAV server, and find or make Morrow's calendar on it."""

from html import escape

from agent.calendars.caldav.client import DavClient, xml
from agent.calendars.caldav.collection import CalDavCollection
from agent.calendars.caldav.discovery import CALENDAR, entry_point, home_of, read, trusted
from agent.core.errors import InputError, Rejected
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
    entry = entry_point(client, server_url, CALENDAR)
    if entry.is_calendar:
        return entry.url
    home = home_of(client, entry, CALENDAR)
    calendars = [
        each for each in client.properties(home, "d:resourcetype", "d:displayname", depth=1) if each.is_calendar
    ]
    named = [each.url for each in calendars if each.text("d:displayname").casefold() == TITLE.casefold()]
    if len(named) > 1:
        raise InputError(f"Several calendars are called {TITLE}. Give the URL of one: {', '.join(named)}")
    return trusted(home, named[0]) if named else _create(client, f"{home}{TITLE.lower()}/")


def check(settings: CalDav) -> None:
    """Raises SignedOut, BadCertificate, Outage or Rejected, naming the cause, unless Morrow can use the calendar."""
    CalDavCollection(settings).version()
    client = DavClient(settings.username, settings.password, settings.timeout_seconds)
    if not read(client, settings.url, "d:current-user-privilege-set").is_writable:
        raise Rejected("CalDAV: this login may read the calendar but not write to it")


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
