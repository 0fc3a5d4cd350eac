"""A calendar collection on a server. Only the plainest requests are used, since servers differ in all the rest."""

from collections.abc import Sequence
from contextlib import suppress
from html import escape
from urllib.parse import quote, unquote, urlsplit

from agent.calendars.caldav.client import SERVICE, DavClient, NotFound, Resource, xml
from agent.calendars.ical.collection import Item
from agent.core.errors import Outage, Rejected
from agent.core.install import ServerView, calendar_view, describe_install
from agent.core.settings.calendars import CalDav


class CalDavCollection:
    def __init__(self, settings: CalDav, client: DavClient | None = None) -> None:
        self._url = settings.url
        self._client = client or DavClient(settings.username, settings.password, settings.timeout_seconds)
        self._view = ServerView("")
        self._description = ""

    def version(self) -> str:
        wanted = "d:resourcetype", "d:sync-token", "s:getctag", "c:calendar-description"
        found = self._client.properties(self._url, *wanted)
        if not (found and found[0].is_calendar):
            raise Rejected(f"{SERVICE}: caldav.url is not the address of one calendar; `morrow init` finds it")
        self._description = found[0].text("c:calendar-description")
        self._view = calendar_view(self._description, self._client.last_date)
        return found[0].text("d:sync-token") + found[0].text("s:getctag")

    def view(self) -> ServerView:
        self.version()
        return self._view

    def last_view(self) -> ServerView:
        return self._view

    def record_install(self, name: str) -> None:
        text = escape(describe_install(self._description, name))
        change = f"<d:set><d:prop><c:calendar-description>{text}</c:calendar-description></d:prop></d:set>"
        self._client.send("PROPPATCH", self._url, xml("d:propertyupdate", change))
        if not self.view().install:  # a refusal comes inside a 207, and some servers drop the text in silence
            raise Rejected(f"{SERVICE}: the server does not keep the calendar's description")

    def etags(self, known_version: str) -> tuple[str, dict[str, str] | None]:
        version = self.version()  # first, so that a change during the listing is noticed next time
        if version and version == known_version:
            return version, None
        found = self._client.properties(self._url, "d:resourcetype", "d:getetag", depth=1)
        if not found:  # even an empty calendar lists itself
            raise Outage(SERVICE, "the listing is incomplete")
        files = (each for each in found if not (each.missing or each.find("d:resourcetype/d:collection")))
        return version, {name: each.text("d:getetag") for each in files if (name := _name(each))}

    def fetch(self, names: Sequence[str]) -> list[Item]:
        path = urlsplit(self._url).path
        wanted = "".join(f"<d:href>{escape(path + _quoted(name))}</d:href>" for name in names)
        body = xml("c:calendar-multiget", f"<d:prop><d:getetag/><c:calendar-data/></d:prop>{wanted}")
        found = self._client.query("REPORT", self._url, body, depth=1)
        # A file that the server fails to hand over comes with no text, so it is named as unreadable, not as deleted.
        present = (each for each in found if not each.missing)
        return [Item(_name(each), each.text("d:getetag"), each.text("c:calendar-data")) for each in present]

    def put(self, name: str, text: str, etag: str | None) -> None:
        condition = {"If-None-Match": "*"} if etag is None else {"If-Match": etag or "*"}
        headers = {"Content-Type": "text/calendar; charset=utf-8", **condition}
        self._client.send("PUT", self._url + _quoted(name), text, headers)

    def delete(self, name: str, etag: str = "") -> None:
        with suppress(NotFound):
            self._client.send("DELETE", self._url + _quoted(name), headers={"If-Match": etag} if etag else {})


def _name(resource: Resource) -> str:
    """Decoded, because servers differ in what they encode."""
    return unquote(urlsplit(resource.url).path.rpartition("/")[2])


def _quoted(name: str) -> str:
    return quote(name, safe="@")
