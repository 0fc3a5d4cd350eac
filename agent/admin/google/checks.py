"""The doctor's checks of Morrow's Google account."""

import time

from agent.admin.doctor.findings import Findings, Visit, fault, ok, warning
from agent.calendars.google.calendar import GoogleCalendar
from agent.channels.mail.filter import judge
from agent.channels.mail.parse import parse_headers
from agent.core.errors import Rejected
from agent.google.auth import SCOPES, granted_scopes

_TESTING_TOKEN_SECONDS = 7 * 86400
_MAILS_TRIED = 5
_SHARING = "the calendar's Settings and sharing, as Morrow's account"


def sign_in(visit: Visit) -> Findings:
    if missing := sorted(set(SCOPES) - granted_scopes(visit.services.google)):
        yield fault(f"It lacks the permission {', '.join(missing)}.", "Run `morrow auth` and tick every box.")
        return
    yield ok("Google accepts it, for Calendar and Gmail.")
    # One that has outlived the seven days cannot be from an unpublished app.
    if time.time() - visit.services.settings.token_file.stat().st_mtime < _TESTING_TOKEN_SECONDS:
        yield warning(
            "If the OAuth app is still in Testing, Google ends this sign-in after seven days.",
            "Unless you have: publish it under Google Auth Platform > Audience, then run `morrow auth`.",
        )


def calendar(visit: Visit) -> Findings:
    settings, address = visit.services.settings, visit.services.mailbox.address()
    calendar, calendar_id = GoogleCalendar(visit.services.google, settings), settings.google.calendar_id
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


def other_calendars(visit: Visit) -> Findings:
    calendar = GoogleCalendar(visit.services.google, visit.services.settings)
    for calendar_id in visit.services.settings.google.read_calendars:
        try:
            calendar.describe(calendar_id)
        except Rejected:
            yield fault(
                f"{calendar_id} cannot be read.", "Share it with Morrow's account, or mend google.read_calendars."
            )
        else:
            yield ok(f"{calendar_id} can be read.")


def inbox(visit: Visit) -> Findings:
    mailbox = visit.services.mailbox
    mailbox.search("", 1, inbox=True)
    if (address := mailbox.address()) in visit.services.settings.owner.emails:
        yield fault(f"Morrow is signed in as you, {address}.", "Run `morrow auth` with an account of Morrow's own.")
    else:
        yield ok(f"Morrow reads the mail of {address}.")


def sender(visit: Visit) -> Findings:
    """Judges the newest mail that each of the owner's addresses wrote, as the inbox sense would."""
    settings, mailbox = visit.services.settings, visit.services.mailbox
    address = mailbox.address()
    for owner in settings.owner.emails:
        mails = filter(None, map(mailbox.fetch, mailbox.search(f"from:{owner}", _MAILS_TRIED)))
        verdicts = (judge(parse_headers(raw.content), raw.labels, address, settings) for raw in mails)
        verdict = next((each for each in verdicts if each.kind in ("owner", "unproven")), None)
        if verdict is None:
            yield warning(f"No mail from {owner} to try it on.", f"Write to {address}, then run this again.")
        elif verdict.kind == "unproven":
            yield fault(f"The last mail from {owner} would not be obeyed.", verdict.reason)
        else:
            yield ok(f"The last mail from {owner} passed.")
