"""The doctor's checks of what is in the owner's calendars. Their logins are checked with the accounts."""

from datetime import timedelta

from agent.admin.doctor.findings import Findings, fault, ok, warning
from agent.agenda.appointments import Appointments
from agent.calendars.caldav.appointments import CalDavAppointments
from agent.core.clock import Clock
from agent.core.errors import Outage, Rejected

_DAYS = 14


def appointments(calendars: Appointments, clock: Clock) -> Findings:
    listing = calendars.between(clock(), clock() + timedelta(days=_DAYS), wait=False)
    for cause in listing.unread.values():
        yield fault(cause.words("en"), "Check its address and login in morrow.toml.")
    for cause in listing.damaged:
        yield warning(cause.words("en"), "Look for an event with an odd time zone or repeat rule, and save it anew.")
    if not listing.unread:
        yield ok(f"Appointments in the next {_DAYS} days: {len(listing.appointments)}.")


def default_calendar(account: str, calendars: CalDavAppointments) -> Findings:
    try:
        known = ", ".join(calendars.names())
    except Outage:
        yield warning("It cannot be checked until the account answers.")
        return
    try:
        yield ok(f"It reads {known}. New appointments go into {calendars.default_name()}.")
    except Rejected as refusal:
        fix = f"Name a calendar that Morrow may write to in accounts.{account}.default_calendar."
        yield warning(f"It reads {known}, but can add nothing. {refusal}.", fix)
