"""`morrow auth`."""

from typing import Annotated

import typer

from agent.admin.google.account import sign_in
from agent.admin.settings_files import SettingsDraft
from agent.core.home import find_home

app = typer.Typer()


@app.command()
def auth(
    client_secrets: Annotated[
        str,
        typer.Option(
            metavar="FILE",
            help="The JSON of a Desktop OAuth client, or - for standard input. Left out: the client used last time.",
        ),
    ] = "",
) -> None:
    """Sign in to Morrow's Google account. This machine needs no browser.

    Open the link that it prints on any device, allow access, and paste back the address where the browser ends up.
    A running Morrow uses the new sign-in without a restart.
    """

    sign_in(SettingsDraft(find_home()).settings(), client_secrets)
