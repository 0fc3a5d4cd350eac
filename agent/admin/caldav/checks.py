"""The doctor's check of Morrow's calendar on a CalDAV server."""

from agent.admin.doctor.findings import Findings, ok
from agent.calendars.caldav import setup
from agent.core.settings.calendars import CalDav


def calendar(settings: CalDav) -> Findings:
    setup.check(settings)
    yield ok("Morrow can read it and write to it. Whoever else can write to it gives Morrow orders.")
