"""`morrow init`."""

from typing import Annotated

import typer
from typer import Option

from agent.admin.init.first_plan import estimate_cost
from agent.admin.init.steps import Flags, set_up
from agent.admin.terminal import show
from agent.cli.connect import with_ledger
from agent.cli.wait import preview_of
from agent.core.errors import InputError, Outage, Rejected
from agent.core.home import find_home
from agent.core.state import StateFile

app = typer.Typer()


@app.command()
def init(
    email: Annotated[list[str] | None, Option(metavar="ADDRESS", help="Your own address. Repeat for more.")] = None,
    timezone: Annotated[str, Option(metavar="ZONE", help="Such as Europe/Berlin. Default: Asia/Shanghai.")] = "",
    language: Annotated[str, Option(metavar="en|zh", help="The language that Morrow writes in. Default: en.")] = "",
    api_key: Annotated[str, Option(metavar="KEY", help="The Claude key. Or set ANTHROPIC_API_KEY.")] = "",
    client_secrets: Annotated[
        str, Option(metavar="FILE", help="The JSON of a Desktop OAuth client, or - for standard input.")
    ] = "",
    google_token: Annotated[
        str, Option(metavar="FILE", help="A google-token.json from `morrow auth`, or -. It spares the sign-in.")
    ] = "",
    calendar: Annotated[str, Option(metavar="ID", help="Use this calendar instead of making one.")] = "",
    alert: Annotated[list[str] | None, Option(metavar="URL", help="An Apprise URL for alerts. Repeatable.")] = None,
    heartbeat: Annotated[str, Option(metavar="URL", help="Pinged while Morrow is healthy.")] = "",
    goal: Annotated[list[str] | None, Option(metavar="TEXT", help="A goal to plan from. Repeatable.")] = None,
    plan: Annotated[bool, Option(help="End by showing a first plan, which costs a few cents.")] = True,
) -> None:
    """Set Morrow up: settings, Google, the calendar, the Claude key, alerts and goals.

    In a terminal it asks for what the flags leave out. Running it again is harmless: it keeps what exists, adds what
    is missing, and changes only what a flag names. The home is MORROW_HOME, or ~/.morrow.
    """

    flags = Flags(
        emails=email or [],
        timezone=timezone,
        language=language,
        api_key=api_key,
        client_secrets=client_secrets,
        google_token=google_token,
        calendar=calendar,
        alerts=alert or [],
        heartbeat=heartbeat,
        goals=goal or [],
    )
    set_up(find_home(), flags)
    if plan and not StateFile(find_home()).read().has_ledger:
        _show_first_plan()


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
