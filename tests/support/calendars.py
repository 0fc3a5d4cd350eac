"""Put a World on any kind of calendar, and play the owner's phone on it."""

import threading
from contextlib import contextmanager
from datetime import UTC

from werkzeug.serving import WSGIRequestHandler, make_server

from agent.calendars.builtin.server import CalDavServer
from tests.support.radicale import CalDavClient

ANY_CLOCK = {"clock_tolerance": "3650d"}  # Radicale keeps real time, and a World does not
KINDS = ("google", "caldav", "builtin")


class GooglePhone:
    """What CalDavClient does, on the sandbox's Google Calendar."""

    def __init__(self, calendar):
        self._calendar = calendar
        self.delete = calendar.delete

    def add(self, title, start, description="", rrule=None, organizer=None):
        extra = {"recurrence": rrule} if rrule else {}
        if organizer:
            extra |= dict.fromkeys(("creator", "organizer"), organizer.removeprefix("mailto:"))
        return self._calendar.add(title, start, description, **extra)["id"]

    def edit(self, uid, **changes):
        names = {"summary": "title", "rrule": "recurrence"}
        self._calendar.edit(uid, **{names.get(name, name): value for name, value in changes.items()})

    def move_instance(self, uid, original, start):
        self._calendar.edit(f"{uid}_{original.astimezone(UTC):%Y%m%dT%H%M%SZ}", start=start)

    def delete_instance(self, uid, original):
        self._calendar.delete(f"{uid}_{original.astimezone(UTC):%Y%m%dT%H%M%SZ}")

    def get(self, uid):
        return self._calendar.get(uid)

    def events(self):
        return self._calendar.events()


class _Quiet(WSGIRequestHandler):
    def log(self, *arguments):
        pass


@contextmanager
def serving(app):
    """Yields the URL of a WSGI app on loopback."""
    server = make_server("127.0.0.1", 0, app, request_handler=_Quiet)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def on_calendar(world, kind, radicale=None):
    """Yields the phone, which is also `world.phone`. Mail stays on the sandbox's Gmail."""
    if kind == "google":
        world.phone = GooglePhone(world.calendar)
        yield world.phone
    elif kind == "caldav":
        world.phone = radicale.new_calendar()
        world.configure(google={"calendar_id": None}, caldav=world.phone.settings, loop=ANY_CLOCK)
        yield world.phone
    else:
        world.configure(google={"calendar_id": None})
        with serving(CalDavServer(world.home)) as url:
            world.phone = CalDavClient(f"{url}/owner/morrow/")
            yield world.phone
