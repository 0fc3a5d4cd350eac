"""Fetch a secret .ics address. No message quotes it."""

import re
from collections.abc import Callable
from urllib.parse import urlsplit

from agent.core.errors import InputError, Outage, Rejected, SignedOut
from agent.fetch.download import FetchError, download

SERVICE = "Calendar feed"
LARGEST_FEED = 50_000_000
_FOLD = re.compile(rb"\r?\n[ \t]")  # some writers fold in the middle of a character


class FeedDownload:
    def __init__(self, url: str, get_with_login: Callable[[str], bytes] | None) -> None:
        self._url = url
        self._get_with_login = get_with_login

    def text(self) -> str:
        """Unfolded, with plain line ends."""
        content = _FOLD.sub(b"", self._get(LARGEST_FEED))
        text = b"\n".join(map(bytes.rstrip, content.splitlines())).decode("utf-8-sig", errors="replace").strip()
        if text[:15].upper() != "BEGIN:VCALENDAR":  # a login page must not pass for a free day
            raise Outage(SERVICE, "the answer is not an iCalendar file")
        if text[-13:].upper() != "END:VCALENDAR":
            raise Outage(SERVICE, "the file is cut short")
        return text

    def check_address(self) -> None:
        """Without the file, which may be megabytes."""
        self._get(0)

    def _get(self, limit: int) -> bytes:
        try:
            answer = download(self._url, [urlsplit(self._url).hostname or ""], byte_limit=lambda _: limit)
        except (FetchError, InputError) as error:
            raise Outage(SERVICE, str(error)) from None
        if answer.status == 401 and self._get_with_login:
            try:
                return self._get_with_login(self._url)
            except Rejected:
                raise SignedOut(SERVICE, "the server does not hand it to this login") from None
        if answer.status in (401, 403, 404, 410):
            raise SignedOut(SERVICE, f"the address is no longer valid ({answer.status})")
        if not answer.ok:
            raise Outage(SERVICE, f"the server failed ({answer.status})")
        return answer.body
