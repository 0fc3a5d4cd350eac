"""The doctor's checks of Morrow's Google account."""

import time
from functools import partial

from agent.admin.doctor.findings import Checks, Findings, fault, ok, warning
from agent.calendars.google.calendar import GoogleCalendar
from agent.channels.gmail.mailbox import Gmail
from agent.core.errors import Rejected
from agent.core.settings import Settings
from agent.google.auth import SCOPES, granted_scopes
from agent.google.session import GoogleSession

_TESTING_TOKEN_SECONDS = 7 * 86400
_SHARING = "the calendar's Settings and sharing, as Morrow's account"


def google_checks(session: GoogleSession, settings: Settings) -> Checks:
    checks: Checks = {"sign-in": partial(_sign_in, session, settings)}
    if settings.calendar_kind == "google":
        checks["calendar"] = partial(_calendar, session, settings)
    return checks | {"other calendars": partial(_other_calendars, session, settings)}


def _sign_in(session: GoogleSession, settings: Settings) -> Findings:
    if missing := sorted(set(SCOPES) - granted_scopes(session)):
        yield fault(f"It lacks the permission {', '.join(missing)}.", "Run `morrow auth` and tick every box.")
        return
    yield ok("Google accepts it, for Calendar and Gmail.")
    # One that has outlived the seven days cannot be from an unpublished app.
    if time.time() - settings.token_file.stat().st_mtime < _TESTING_TOKEN_SECONDS:
        yield warning(
            "If the OAuth app is still in Testing, Google ends this sign-in after seven days.",
            "Unless you have: fill in Branding, publish it under Audience, and run `morrow auth`.",
        )


def _calendar(session: GoogleSession, settings: Settings) -> Findings:
    address = Gmail(session).address()
    calendar, calendar_id = GoogleCalendar(session, settings), settings.google.calendar_id
    owners = set(settings.owner.emails)
    if calendar_id.lower() in ("primary", address, *owners):
        yield fault("It is a main calendar, not a secondary one.", "Empty google.calendar_id and run `morrow init`.")
        return
    try:
        about = calendar.describe(calendar_id)
    except Rejected:
        yield fault(f"{address} cannot see {calendar_id}.", "Check google.calendar_id, and that it is shared.")
        return
    if not about.writable:
        yield fault(f"{address} may only read “{about.title}”.", "Let that address make changes to events.")
        return
    writers = set(calendar.writers(calendar_id))
    if others := sorted(writers - owners - {address}):
        yield fault(
            f"Others can rewrite your tasks, which then run with your authority: {', '.join(others)}.",
            f"Take away their right to make changes, in {_SHARING}.",
        )
    if owners.isdisjoint(writers):
        yield fault(f"You cannot add tasks to “{about.title}”.", "Run `morrow init`, which shares it with you.")
    elif not others:
        yield ok(f"Only Morrow and you can write to “{about.title}”.")


def _other_calendars(session: GoogleSession, settings: Settings) -> Findings:
    calendar = GoogleCalendar(session, settings)
    for calendar_id in settings.google.read_calendars:
        try:
            calendar.describe(calendar_id)
        except Rejected:
            yield fault(
                f"{calendar_id} cannot be read.", "Share it with Morrow's account, or correct google.read_calendars."
            )
        else:
            yield ok(f"{calendar_id} can be read.")
