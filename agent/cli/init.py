"""`morrow init`."""

import os
import sys
from typing import Annotated

import typer
from typer import Option

from agent.admin import terminal
from agent.admin.init.first_plan import estimate_cost
from agent.admin.init.model import ModelFlags
from agent.admin.init.steps import Flags, GoogleFlags, set_up
from agent.admin.terminal import show
from agent.cli.ledger import with_ledger
from agent.cli.options import Alerts, ClientSecrets, Emails, GoogleCalendar, GoogleToken, Heartbeat
from agent.cli.wait import preview_of
from agent.core.clock import system_clock
from agent.core.errors import InputError, Outage, Rejected
from agent.core.home import find_home, has_settings
from agent.core.login_link import login_link
from agent.core.settings.providers import PRESETS
from agent.core.state import StateFile

app = typer.Typer()


@app.command()
def init(
    provider: Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(PRESETS)}.")] = "",
    base_url: Annotated[str, Option(metavar="URL", help="The address of any other OpenAI-compatible API.")] = "",
    model: Annotated[str, Option(metavar="ID", help="The model, in place of the provider's usual one.")] = "",
    light_model: Annotated[str, Option(metavar="ID", help="A cheaper model for small jobs.")] = "",
    api_key: Annotated[str, Option(metavar="KEY", help="Or set the provider's variable, as ANTHROPIC_API_KEY.")] = "",
    check: Annotated[bool, Option(help="Refuse a model that fails to call a tool when asked.")] = True,
    timezone: Annotated[str, Option(metavar="ZONE", help="Such as Europe/Berlin. Default: this machine's.")] = "",
    language: Annotated[str, Option(metavar="en|zh", help="What Morrow writes in. Default: this machine's.")] = "",
    start: Annotated[
        bool | None, Option(help="Then run Morrow. Default: for a new home with no redis.url, in a terminal.")
    ] = None,
    goal: Annotated[list[str] | None, Option(metavar="TEXT", help="A goal to plan from. Repeatable.")] = None,
    plan: Annotated[
        bool | None, Option(help="Show a first plan, which costs a few cents. Default: only with Google.")
    ] = None,
    alert: Alerts = None,
    heartbeat: Heartbeat = "",
    email: Emails = None,
    caldav: Annotated[str, Option(metavar="ADDRESS", help="Also do `morrow connect calendar ADDRESS`.")] = "",
    mailbox: Annotated[str, Option(metavar="ADDRESS", help="Also do `morrow connect mailbox ADDRESS`.")] = "",
    client_secrets: ClientSecrets = "",
    google_token: GoogleToken = "",
    calendar: GoogleCalendar = "",
) -> None:
    """Set Morrow up. It needs only a model; `morrow connect` adds a calendar or a mailbox later.

    In a terminal it asks for what the flags leave out. Running it again is harmless: it keeps what exists, adds what
    is missing, and changes only what a flag names. The home is MORROW_HOME, or ~/.morrow.

    Any of Google's flags also sets up Google Calendar and Gmail. The defaults are then Asia/Shanghai and en.
    """
    flags = Flags(
        model=ModelFlags(provider, base_url, model, light_model, api_key, check),
        google=GoogleFlags(client_secrets, google_token, calendar),
        caldav=caldav,
        mailbox=mailbox,
        emails=email or [],
        timezone=timezone,
        language=language,
        alerts=alert or [],
        heartbeat=heartbeat,
        goals=goal or [],
    )
    home = find_home()
    is_new = not has_settings(home)
    settings = set_up(home, flags)
    show(f"\nMorrow is set up in {home}. Its settings are in morrow.toml, and its keys and logins in .env.")
    if plan or (plan is None and settings.has_google and not StateFile(home).read().has_ledger):
        _show_first_plan()
    if start or (start is None and is_new and terminal.has_terminal() and not settings.redis.url):
        sys.stdout.flush()
        # A new process, so that the one that stays holds none of what set-up imported.
        os.execv(sys.executable, [sys.executable, "-P", "-m", "agent", "up", "--link"])
    show(
        "\nStart or restart it with `morrow up` or `docker compose up -d`. Then open this link, which logs in once:",
        f"\n    {login_link(settings, system_clock())}\n",
        "`morrow link` makes another, or log in with MORROW_WEB__TOKEN from .env. `morrow doctor` checks everything.",
    )


def _show_first_plan() -> None:
    show("\nAsking for a first plan. Nothing is written to the calendar.")
    try:
        with with_ledger() as services:
            run, plan = preview_of(services, services.plans.request_preview(), timeout=0)
    except (InputError, Outage, Rejected) as error:
        show(f"No first plan could be made: {error}")
        show("The home is set up all the same. `morrow plan --dry-run` tries again.")
    else:
        show(f"\nA plan for {run.day}: {plan}\n\n{estimate_cost(run, services.settings)}")
