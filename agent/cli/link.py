"""`morrow link`."""

import typer

from agent.admin.terminal import show
from agent.core.clock import system_clock
from agent.core.home import load_settings
from agent.core.login_link import login_link

app = typer.Typer()


@app.command()
def link() -> None:
    """Print a link that logs in to the page. It works once, within an hour."""
    show(login_link(load_settings(), system_clock()))
