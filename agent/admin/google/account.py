"""Morrow's own Google account: signing in, and the calendar that it shares with the owner."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agent.admin import terminal
from agent.admin.settings_files import SettingsDraft, make_home
from agent.admin.terminal import show
from agent.calendars.google.calendar import GoogleCalendar
from agent.channels.gmail.mailbox import Gmail
from agent.core.errors import InputError, Outage, Rejected, SignedOut
from agent.core.files import read_text, write_text
from agent.core.settings import Settings
from agent.google.auth import LONGEST_PASTE, SignIn, granted_scopes
from agent.google.session import GoogleSession
from agent.google.tokens import LARGEST_FILE, SavedSignIn

TITLE = "Morrow"
_GET_A_CLIENT = """\
Morrow needs a Google account of its own, and an OAuth client. At https://console.cloud.google.com:
  1. Create a project, and enable the Google Calendar API and the Gmail API.
  2. Under Google Auth Platform, choose the audience External, and publish the app. To publish, Google asks for a home
     page, a privacy link and a domain under Branding. Without those, add Morrow's account as a test user under
     Audience; a sign-in then lasts seven days, and `morrow auth` renews it.
  3. Under Clients, create a Desktop app and download its JSON.
Google may disable a new account that only a program uses, so use it by hand for a while first."""
_OPEN_THE_LINK = """\
Open this link on any device, and sign in with Morrow's account, not your own:

{url}

If Google says that the app is not verified, choose Advanced and go on: it is your own app. Tick every box.
The browser ends on a page that cannot be reached. That is expected: copy its whole address."""


def connect_google(draft: SettingsDraft, client_secrets: str, token: str, calendar_id: str) -> None:
    """Sign in unless a sign-in works already, and see that there is a calendar that the owner can write to."""
    if calendar_id:
        draft.set("google", "calendar_id", calendar_id, "--calendar")
    if token:
        _adopt_sign_in(draft.settings(), token)
    elif not _is_signed_in(draft.settings()):
        sign_in(draft.settings(), client_secrets)
    address = _own_address(draft.settings())
    if draft.settings().calendar_kind == "builtin":
        draft.set("google", "calendar_id", _find_or_create_calendar(draft.settings()), "The calendar")
    if draft.settings().calendar_kind == "google":
        _check_and_share_calendar(draft.settings(), address)
    elif not draft.settings().has_google:
        draft.put("google", "read_calendars", value=[])  # the section alone turns Gmail on
    show(f"Morrow's Google account is {address}.")


def sign_in(settings: Settings, client_secrets: str) -> None:
    make_home(settings.home)
    attempt = _begin(settings, client_secrets)
    show(_OPEN_THE_LINK.format(url=attempt.url))

    def finish(address: str) -> None:
        try:
            attempt.finish(address, settings.token_file)
        except Outage as outage:
            raise InputError(f"{outage}. Try again.") from None

    if terminal.has_terminal():
        terminal.ask("Paste the address", finish)
    elif address := sys.stdin.readline(LONGEST_PASTE + 1).strip():
        finish(address)
    else:
        raise InputError(
            "The sign-in needs that address on standard input. Run this in a terminal, "
            "or sign in elsewhere with `morrow auth` and give `morrow init` the result as --google-token."
        )
    show(f"Signed in. The sign-in is kept in {settings.token_file}.")


def _begin(settings: Settings, client_secrets: str) -> SignIn:
    begun: list[SignIn] = []

    def take(given: str) -> None:
        with _as_file(given, settings.home) as file:
            begun.append(SignIn(file, settings.google.token_url))

    if client_secrets:
        take(client_secrets)
    elif settings.token_file.exists():
        with suppress(InputError):  # too damaged to name its client
            take(str(settings.token_file))
    if not begun and not terminal.has_terminal():
        raise InputError(f"Give the OAuth client's JSON with --client-secrets FILE, or - to read it.\n{_GET_A_CLIENT}")
    if not begun:
        show(_GET_A_CLIENT)
        terminal.ask("Paste that JSON, or the file's path", take)
    return begun[0]


@contextmanager
def _as_file(given: str, home: Path) -> Iterator[Path]:
    """A path, pasted JSON, or - for standard input."""
    if given != "-" and not given.lstrip("\ufeff").startswith("{"):
        yield Path(os.path.expanduser(given.strip("\"'")))
        return
    with tempfile.TemporaryDirectory(dir=home, prefix=".") as folder:
        file = Path(folder, "pasted.json")
        write_text(file, terminal.read_json("" if given == "-" else given))
        try:
            yield file
        except InputError as error:
            raise InputError(str(error).replace(str(file), "What you gave")) from None


def _adopt_sign_in(settings: Settings, given: str) -> None:
    """Take a sign-in that was made elsewhere, if Google accepts it."""
    with _as_file(given, settings.home) as file, tempfile.TemporaryDirectory(dir=settings.home, prefix=".") as folder:
        text, trial = read_text(file, LARGEST_FILE), settings.model_copy(update={"home": Path(folder)})
        write_text(trial.token_file, text)
        if not _is_signed_in(trial):
            raise InputError("--google-token: that is not a sign-in that Google accepts. Make one with `morrow auth`.")
    write_text(settings.token_file, text)


def check_saved_sign_in(settings: Settings) -> None:
    """Only the file: Google being out of reach is no reason not to start."""
    file = settings.token_file
    if not file.exists():
        raise InputError(f"There is no {file}. Run `morrow auth` to sign in to Google.")
    try:
        SavedSignIn.model_validate(json.loads(read_text(file, LARGEST_FILE)))
    except (ValueError, RecursionError):
        raise InputError(
            f"{file} is damaged or holds no sign-in, and has been left as it is. Run `morrow auth`."
        ) from None


def _is_signed_in(settings: Settings) -> bool:
    try:
        granted_scopes(GoogleSession(settings))
    except SignedOut:
        return False
    return True


def _own_address(settings: Settings) -> str:
    address = Gmail(GoogleSession(settings)).address()
    if address in settings.owner.emails:
        raise InputError(
            f"Morrow is signed in as {address}, which is your own address. It would take over your inbox and never "
            "answer you. Make a Google account for it, run `morrow auth` with that one, and then `morrow init` again."
        )
    return address


def _find_or_create_calendar(settings: Settings) -> str:
    """Google's own list says whether an earlier run made it, however that run ended."""
    calendar = GoogleCalendar(GoogleSession(settings), settings)
    found = calendar.own_calendars(TITLE)
    if len(found) > 1:
        raise InputError(f"The account has several calendars named {TITLE}. Choose with --calendar: {', '.join(found)}")
    show(f"Using the account's calendar “{TITLE}”." if found else f"Creating the calendar “{TITLE}”.")
    return found[0] if found else calendar.create_calendar(TITLE)


def _check_and_share_calendar(settings: Settings, address: str) -> None:
    calendar, calendar_id = GoogleCalendar(GoogleSession(settings), settings), settings.google.calendar_id
    if calendar_id.lower() in ("primary", address, *settings.owner.emails):
        raise InputError(f"{calendar_id} is a main calendar. Morrow needs a secondary one: leave out --calendar.")
    try:
        writable = calendar.describe(calendar_id).writable
    except Rejected:
        writable = False
    if not writable:
        raise InputError(
            f"{address} cannot write to the calendar {calendar_id}. Check the id, and share the calendar with that "
            "address so that it may make changes to events, or name another with --calendar."
        )
    writers = []
    with suppress(Rejected):
        writers = calendar.writers(calendar_id)
    for owner in (each for each in settings.owner.emails if each not in writers):
        try:
            calendar.share(calendar_id, owner)
            show(f"Shared the calendar with {owner}. Google mails you a link that adds it.")
        except Rejected:
            show(f"Google would not share the calendar with {owner}. Share it in the calendar's settings.")
