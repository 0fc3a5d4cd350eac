"""`morrow auth`."""

from typing import Annotated

import typer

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
    from agent.admin.google.account import sign_in
    from agent.admin.settings_files import Draft
    from agent.admin.terminal import as_mistake
    from agent.core.home import find_home

    with as_mistake():
        sign_in(Draft(find_home()).settings(), client_secrets)
