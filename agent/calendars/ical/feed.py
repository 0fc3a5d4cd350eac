"""A calendar at a secret .ics address. It can only be read."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from agent.calendars.ical.appointments import Viewer, appointments_in, may_overlap
from agent.calendars.ical.feed_download import FeedDownload
from agent.core.calendar import Event

_UID = re.compile(r"^UID(?:;[^:\n]*)?:(.*)$", re.M)
_TZID = re.compile(r"^TZID(?:;[^:\n]*)?:(.*)$", re.M)


class Feed:
    def __init__(self, download: FeedDownload, viewer: Viewer) -> None:
        self._download = download
        self._viewer = viewer

    def events(self, start: datetime, end: datetime) -> list[Event]:
        """Each event is parsed by itself, so that one broken event spoils no other."""
        text = self._download.text()
        zones = {name[1].replace("\\", ""): each for each in _blocks(text, "VTIMEZONE") if (name := _TZID.search(each))}
        by_uid = defaultdict(list)
        for number, block in enumerate(_blocks(text, "VEVENT")):
            uid = _UID.search(block)
            by_uid[uid[1] if uid else number].append(block if uid else block.replace("\n", f"\nUID:{number}\n", 1))
        found = []
        for events in map("".join, by_uid.values()):
            if may_overlap(events, start, end):
                used = "".join(zone for name, zone in zones.items() if name in events)
                found += appointments_in(f"BEGIN:VCALENDAR\n{used}{events}END:VCALENDAR\n", self._viewer, start, end)
        return found


def _blocks(text: str, name: str) -> Iterator[str]:
    for piece in re.split(f"(?im)^BEGIN:{name}$", text)[1:]:
        yield f"BEGIN:{name}{re.split(f'(?im)^END:{name}$', piece)[0]}END:{name}\n"
