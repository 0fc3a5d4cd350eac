"""Google Calendar's notification mail. Anyone can cause one, so it is only a hint to re-read an event."""

import base64
import re
from urllib.parse import unquote

from agent.channels.mail.parse import Mail

SENDER = "calendar-notification@google.com"

_LINK = re.compile(r"https://(?:calendar|www)\.google\.com/calendar/[^\s<>]{0,300}?[?&]eid=([\w%+/-]{1,2000})", re.A)
_IDS = re.compile(rb"([\w-]{1,1100}) ([\w.+#%'-]{1,200})@([\w.-]{1,200})")
_DOMAINS = {
    "m": "gmail.com",
    "g": "group.calendar.google.com",
    "v": "group.v.calendar.google.com",
    "i": "import.calendar.google.com",
}


def calendar_hint(calendar_id: str, mail: Mail) -> str | None:
    """The id of the event on that calendar that a notification is about, or "". None for any other mail."""
    # An invitation has the organizer in From, and Google in Sender.
    if SENDER not in (mail.sender, mail.header("sender").lower().rpartition("<")[2].rstrip(">")):
        return None
    event_id, linked_calendar = hinted_event(mail) or ("", "")
    return event_id if linked_calendar.partition("@")[0].lower() == calendar_id.partition("@")[0].lower() else ""


def hinted_event(mail: Mail) -> tuple[str, str] | None:
    """The event's id and its calendar's."""
    for link in _LINK.finditer(mail.text):
        try:
            ids = _IDS.fullmatch(base64.urlsafe_b64decode(unquote(link[1]) + "=="))
        except ValueError:
            continue
        if ids:
            event, name, domain = (group.decode() for group in ids.groups())
            return event, f"{name}@{_DOMAINS.get(domain, domain)}"
    return None
