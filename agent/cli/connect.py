"""`morrow connect`. Each subcommand tries a service, and saves it in the settings only if it works."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from agent.admin import terminal
from agent.admin.alerts import ask_for_routes, set_heartbeat, set_routes
from agent.admin.caldav.connect import connect_caldav
from agent.admin.google.account import connect_google
from agent.admin.mail.connect import MailboxFlags, connect_mailbox
from agent.admin.settings_files import SettingsDraft
from agent.admin.terminal import show
from agent.cli.options import Alerts, ClientSecrets, Emails, GoogleCalendar, GoogleToken, Heartbeat
from agent.cli.output import table
from agent.core.errors import InputError
from agent.core.home import load_settings

app = typer.Typer()
group = typer.Typer()
app.add_typer(group, name="connect")

Username = Annotated[str, Option(metavar="NAME", help="The login, if it is not the address.")]
Password = Annotated[str, Option(help="Left out, it is asked for, or read from standard input.")]
PairingSeconds = Annotated[float, Option(min=1, max=3600, metavar="SECONDS", help="How long the code is good for.")]

_RESTART = "Restart Morrow to use it: Ctrl-C and `morrow up`, or `docker compose restart`."


@group.callback(invoke_without_command=True)
def connect(context: typer.Context) -> None:
    """Add a calendar, a mailbox, your account, a chat app or an alert route. Alone, it shows what is connected."""
    if context.invoked_subcommand is None:
        settings = load_settings()
        mailbox = settings.mailbox.address if settings.mailbox else "Gmail" if settings.has_google else "none"
        calendar = settings.caldav.url if settings.caldav else settings.google.calendar_id or "built in"
        rows = [
            ("Calendar", calendar, "morrow connect calendar, or google"),
            ("Mailbox", mailbox, "morrow connect mailbox, or google"),
            ("Your accounts", ", ".join(settings.accounts) or "none", "morrow connect account"),
            ("Chat apps", ", ".join(settings.messengers) or "none", "morrow connect telegram, or matrix"),
            ("Alert routes", str(len(settings.alerts.urls) or "none"), "morrow connect alerts"),
        ]
        show(table(("WHAT", "NOW", "TO CHANGE IT"), rows))


@group.command()
def calendar(
    place: Annotated[str, Argument(metavar="[ADDRESS-OR-URL]", help="The account, its server or a calendar.")] = "",
    username: Username = "",
    password: Password = "",
) -> None:
    """Use a CalDAV calendar, such as iCloud, Fastmail or Nextcloud. The built-in calendar's tasks move to it."""
    with _changing_settings() as draft:
        connect_caldav(draft, place, username, password)


@group.command()
def mailbox(
    address: Annotated[str, Argument(help="A mailbox for Morrow alone, not your own.")] = "",
    email: Emails = None,
    username: Username = "",
    password: Password = "",
    imap_url: Annotated[str, Option(metavar="URL", help="Such as imaps://imap.example.com.")] = "",
    smtp_url: Annotated[str, Option(metavar="URL", help="Such as smtps://smtp.example.com.")] = "",
    authserv_id: Annotated[list[str] | None, Option(metavar="NAME", help="Sets mailbox.authserv_ids.")] = None,
    ca_file: Annotated[Path | None, Option(help="The certificate of a private authority.")] = None,
) -> None:
    """Talk with Morrow by mail, through IMAP and SMTP. The servers are found from the address."""
    authority = str(ca_file.absolute()) if ca_file else ""
    flags = MailboxFlags(address, username, password, imap_url, smtp_url, tuple(authserv_id or ()), authority)
    with _changing_settings(email) as draft:
        connect_mailbox(draft, flags)


@group.command()
def account(
    address: Annotated[str, Argument(help="Your own mail address.")] = "",
    name: Annotated[str, Option(help="What to call it. By default its domain's name.")] = "",
    username: Username = "",
    password: Password = "",
    imap_url: Annotated[str, Option(metavar="URL", help="Such as imaps://imap.example.com.")] = "",
    smtp_url: Annotated[str, Option(metavar="URL", help="Such as smtps://smtp.example.com.")] = "",
    caldav_url: Annotated[str, Option(metavar="URL", help="Your calendars' server, or one calendar.")] = "",
    carddav_url: Annotated[str, Option(metavar="URL", help="Your contacts' server.")] = "",
    ics_url: Annotated[str, Option(metavar="URL", help="A calendar's secret address.")] = "",
    ca_file: Annotated[Path | None, Option(help="The certificate of a private authority.")] = None,
    mail: Annotated[bool, Option(help="Look for the address's mail servers.")] = True,
    send: Annotated[bool, Option(help="Let Morrow ask to send mail as you.")] = True,
    tasks: Annotated[bool | None, Option(help="Put daily triage and a briefing on the calendar.")] = None,
) -> None:
    """Let Morrow look into your own inbox, calendar or contacts. It never takes orders from them."""
    from agent.admin.accounts.connect import AccountFlags, connect_account

    urls, authority = (imap_url, smtp_url, caldav_url, carddav_url, ics_url), str(ca_file.absolute()) if ca_file else ""
    flags = AccountFlags(address, name, username, password, *urls, authority, mail, send)
    with _changing_settings() as draft:
        show(f"The account is called {connect_account(draft, flags)}.")
    if tasks is None and not terminal.has_terminal():
        show("With --tasks, this also puts daily inbox triage and a morning briefing on the calendar.")
    elif tasks is not False:
        _offer_daily_tasks(ask=tasks is None)


def _offer_daily_tasks(*, ask: bool) -> None:
    from agent.admin.accounts.daily_tasks import BRIEFING, TRIAGE, add_daily, is_on_calendar
    from agent.cli.ledger import with_ledger

    with with_ledger() as services:
        for task in (TRIAGE, BRIEFING) if services.has_inbox else (BRIEFING,):
            what = f"“{services.settings.translate(task.title)}”"
            if is_on_calendar(task, services.calendar, services.clock()):
                show(f"{what} is on the calendar already.")
            elif not ask or typer.confirm(f"Put {what} on the calendar, daily at {task.time:%H:%M}?", default=True):
                add_daily(task, services.writer, services.settings, services.clock())
                show(f"{what} runs daily at {task.time:%H:%M}. Move or delete it in the calendar.")


@group.command()
def google(
    email: Emails = None,
    client_secrets: ClientSecrets = "",
    google_token: GoogleToken = "",
    calendar: GoogleCalendar = "",
) -> None:
    """Use Google Calendar and Gmail, with an account of Morrow's own. A CalDAV calendar or a mailbox stays in use."""
    with _changing_settings(email) as draft:
        draft.ask_for_owner_address()
        connect_google(draft, client_secrets, google_token, calendar)


@group.command()
def telegram(
    token: Annotated[str, Option(help="From @BotFather. Left out, it is asked for, or read from standard input.")] = "",
    api_url: Annotated[str, Option(metavar="URL", help="In place of https://api.telegram.org.")] = "",
    wait: PairingSeconds = 600,
) -> None:
    """Talk with Morrow through a Telegram bot of its own. You pair by sending the bot a code."""
    from agent.admin.messengers.connect import connect_telegram

    with _changing_settings() as draft:
        connect_telegram(draft, token, api_url, wait)


@group.command()
def matrix(
    user: Annotated[str, Argument(help="An account for Morrow alone, such as @morrow:example.org.")] = "",
    owner: Annotated[str, Option(metavar="ID", help="Your own Matrix id.")] = "",
    homeserver: Annotated[str, Option(metavar="URL", help="Left out, it is found from the account's id.")] = "",
    password: Password = "",
    wait: PairingSeconds = 600,
) -> None:
    """Talk with Morrow on Matrix. It invites you to a room, and you pair by sending a code there."""
    from agent.admin.messengers.connect import connect_matrix

    with _changing_settings() as draft:
        connect_matrix(draft, user, owner, homeserver, password, wait)


@group.command()
def alerts(alert: Alerts = None, heartbeat: Heartbeat = "") -> None:
    """Choose how you hear of an outage. `morrow alert test` tries the routes."""
    with _changing_settings() as draft:
        set_routes(draft, alert or [], "--alert")
        set_heartbeat(draft, heartbeat, "--heartbeat")
        if not (alert or heartbeat):
            if not terminal.has_terminal():
                raise InputError("Give --alert or --heartbeat, or run this in a terminal.")
            ask_for_routes(draft)


@contextmanager
def _changing_settings(emails: list[str] | None = None) -> Iterator[SettingsDraft]:
    before = load_settings()
    draft = SettingsDraft(before.home)
    if emails:
        draft.set("owner", "emails", ",".join(emails), "--email")
    yield draft
    after = draft.save()
    if after.calendar_kind != before.calendar_kind:
        moves = before.calendar_kind == "builtin"
        show("Your tasks move there at the next start." if moves else "Tasks on the old calendar no longer run.")
    if after.owner_channel != before.owner_channel:
        show(f'Results now go by {after.owner_channel}. owner.channel = "{before.owner_channel}" undoes that.')
    show(f"Saved. {_RESTART}")
