"""What a full CalDAV or built-in calendar costs: `python -m benchmarks.calendars [EVENTS...]`."""

import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from agent.calendars.ical.editing import new_file
from benchmarks.rig import isolate, own_redis, own_world
from tests.support.calendars import on_calendar
from tests.support.radicale import RadicaleServer

HOUR = timedelta(hours=1)


def milliseconds(action):
    began = time.perf_counter()
    action()
    return round(1000 * (time.perf_counter() - began))


def measure(world, folder, count):
    for number in range(count):
        start = world.now - number * HOUR
        text = new_file(f"{number:032}", {"SUMMARY": "Task"}, (start, start + HOUR), {}, None, start)
        (folder / f"{number:032}.ics").write_text(text, newline="")
    calendar, span = world.services.calendar, (world.now, world.now + HOUR)
    return {
        "first listing": milliseconds(lambda: calendar.events(*span)),
        "idle listing": milliseconds(lambda: calendar.events(*span)),
        "re-read": milliseconds(lambda: calendar.get(f"{0:032}")),
        "insert": milliseconds(lambda: calendar.insert("f" * 32, "New", "", *span, {})),
        "listing after a change": milliseconds(lambda: calendar.events(*span)),
    }


def main():
    isolate()
    with tempfile.TemporaryDirectory() as scratch, RadicaleServer(Path(scratch)) as radicale, own_redis() as redis:
        for count in map(int, sys.argv[1:] or (500, 5000)):
            for kind in ("caldav", "builtin"):
                with own_world(redis) as world, on_calendar(world, kind, radicale) as phone:
                    root = radicale.folder / "data" if kind == "caldav" else world.home / "calendar"
                    folder = root / "collection-root" / urlsplit(phone.url).path.strip("/")
                    print(f"{kind}, {count} events, in ms: {measure(world, folder, count)}", flush=True)


if __name__ == "__main__":
    main()
