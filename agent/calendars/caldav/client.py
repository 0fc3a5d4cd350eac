"""One WebDAV request, sent once, with its failures named."""

import os
import re
import threading
import time
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from lxml import etree

from agent.calendars.ical.collection import NotWritten
from agent.core.errors import Outage, Rejected, SignedOut, Stale
from agent.text.catalog import reason

SERVICE = "CalDAV"
LARGEST_ANSWER = 64 * 1024 * 1024
NAMESPACES = {
    "d": "DAV:",
    "c": "urn:ietf:params:xml:ns:caldav",
    "a": "urn:ietf:params:xml:ns:carddav",
    "s": "http://calendarserver.org/ns/",
}
_SLOWEST_BYTES_A_SECOND = 100_000  # a large answer earns time beyond the timeout; a trickle does not
_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # servers pass these on from an event's text


class BadCertificate(NotWritten):
    pass


class NotDav(Outage):
    pass


class NotFound(Rejected):
    pass


class Redirected(Rejected):
    def __init__(self, url: str) -> None:
        super().__init__(f"{SERVICE}: the server redirects to {url[:200]}; if that is right, use that address")
        self.url = url


@dataclass(frozen=True)
class Resource:
    """One entry of a multistatus answer."""

    url: str
    missing: bool
    element: etree._Element

    def find(self, path: str) -> list[etree._Element]:
        return self.element.findall(f"d:propstat/d:prop/{path}", NAMESPACES)

    def text(self, path: str) -> str:
        return next((each.text.strip() for each in self.find(path) if each.text), "")

    @property
    def is_calendar(self) -> bool:
        return bool(self.find("d:resourcetype/c:calendar"))

    @property
    def is_writable(self) -> bool:
        """True unless the server says otherwise."""
        privileges = {each.tag for each in self.find("d:current-user-privilege-set/d:privilege/*")}
        return not privileges or not privileges.isdisjoint({"{DAV:}all", "{DAV:}write", "{DAV:}write-content"})


def xml(root: str, content: str) -> str:
    declarations = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())
    return f'<?xml version="1.0" encoding="utf-8"?><{root} {declarations}>{content}</{root}>'


class DavClient:
    def __init__(
        self, username: str, password: str, timeout: float = 20, service: str = SERVICE, ca_file: str = ""
    ) -> None:
        self._service = service
        self._ca_file = os.path.expanduser(ca_file)
        self._login = requests.auth.HTTPBasicAuth(username.encode(), password.encode())  # as UTF-8, not Latin-1
        self._timeout = timeout
        self._local = threading.local()
        self.last_date = ""  # the Date header of the latest good answer

    def properties(self, url: str, *names: str, depth: int = 0) -> list[Resource]:
        wanted = "".join(f"<{name}/>" for name in names)
        return self.query("PROPFIND", url, xml("d:propfind", f"<d:prop>{wanted}</d:prop>"), depth)

    def query(self, method: str, url: str, body: str, depth: int) -> list[Resource]:
        content = _NOT_IN_XML.sub(b"", self.send(method, url, body, {"Depth": str(depth)}))
        try:
            root = etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True))
        except etree.XMLSyntaxError:
            root = None
        if root is None or root.tag != "{DAV:}multistatus":  # a login page must not pass for an empty calendar
            raise NotDav(self._service, f"the answer is not {self._service}", fix=reason("calendars.fix_url"))
        return [
            Resource(
                url=urljoin(url, (each.findtext("{DAV:}href") or "").strip()),
                missing=all(" 404" in (status.text or "") for status in each.iter("{DAV:}status")),
                element=each,
            )
            for each in root.iterfind("{DAV:}response")
        ]

    def send(self, method: str, url: str, body: str = "", headers: dict[str, str] | None = None) -> bytes:
        host, deadline = urlsplit(url).hostname or "", time.monotonic() + self._timeout
        try:
            with self._session().request(
                method,
                url,
                data=body.encode(),
                headers={"Content-Type": "application/xml; charset=utf-8", **(headers or {})},
                auth=self._login,
                verify=self._ca_file or os.environ.get("SSL_CERT_FILE") or True,
                timeout=self._timeout,
                allow_redirects=False,
                stream=True,
            ) as response:
                content = bytearray()
                while piece := response.raw.read1(1 << 16, decode_content=True):
                    content += piece
                    if len(content) > LARGEST_ANSWER:
                        raise Outage(self._service, f"the answer is larger than the limit of {LARGEST_ANSWER:,} bytes")
                    if time.monotonic() > deadline + len(content) / _SLOWEST_BYTES_A_SECOND:
                        raise requests.Timeout
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise self._connection_failure(error, host) from None
        _check_status(response, url, self._service)
        self.last_date = response.headers.get("Date", "")
        return bytes(content)

    def _connection_failure(self, error: Exception, host: str) -> Outage:
        if found := re.search(r"certificate verify failed: ([^(]+)", str(error)):
            detail = f"the certificate of {host} cannot be trusted ({found[1].strip(' .')})"
            return BadCertificate(self._service, detail, fix=reason("calendars.fix_certificate"))
        cause = getattr(error.args[0], "reason", None) if error.args else None
        if isinstance(cause, urllib3.exceptions.ConnectTimeoutError):  # refused and unknown hosts are this, too
            return NotWritten(self._service, f"cannot connect to {host}")
        if isinstance(error, requests.Timeout | urllib3.exceptions.ReadTimeoutError):
            return Outage(self._service, f"no answer within {self._timeout:g} seconds")
        return Outage(self._service, f"the connection to {host} failed ({type(error).__name__})")

    def _session(self) -> requests.Session:
        """Connections stay open, apart for each thread and process."""
        if getattr(self._local, "pid", None) != os.getpid():
            self._local.pid, self._local.session = os.getpid(), requests.Session()
        session: requests.Session = self._local.session
        return session


def _check_status(response: requests.Response, url: str, service: str) -> None:
    status = response.status_code
    if status < 300:
        return
    if status < 400:
        raise Redirected(urljoin(url, response.headers.get("Location", "")))
    if status == 401:
        detail = "the server refuses the username or password"
        raise SignedOut(service, detail, account="caldav", fix=reason("calendars.fix_password"))
    if status in (404, 410):
        raise NotFound(f"{service}: there is no calendar at that address ({status}); check caldav.url")
    if status == 412:
        raise Stale("the event has changed")
    if status == 507:
        raise NotWritten(service, "the account is out of storage (507)")
    if status in (408, 423, 429, 503):
        wait = response.headers.get("Retry-After", "")
        raise NotWritten(service, f"the server is busy ({status})", int(wait[:6]) if wait.isdecimal() else 0)
    if status >= 500 and status != 501:  # 501, "not implemented", is for good
        raise Outage(service, f"the server failed ({status})")
    cause = "this login may not do that" if status == 403 else "the server refuses the request"
    raise Rejected(f"{service}: {cause} ({status})")
