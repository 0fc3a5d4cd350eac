"""`morrow take-over` and `morrow accept-loss`: the two decisions that Morrow leaves to its owner."""

import typer

from agent.admin.terminal import show
from agent.cli import context
from agent.cli.ledger import is_running
from agent.core.errors import Halted, InputError, Outage
from agent.knowledge.losses import accept_losses, lost_stores

app = typer.Typer()


@app.command("take-over")
def take_over() -> None:
    """Make this install the one that works on the account.

    Any other stands by within a tick. What this one still had waiting to be sent is dropped and named to you, since
    the other may have sent it.
    """
    services = context.open_services()
    if not services.has_shared_server:
        return show("There is nothing to take over: neither the calendar nor a mailbox is on a server.")
    try:
        other = services.continuity.take_over()
    except Halted:
        raise
    except Outage as outage:
        services.state.request_take_over()
        return show(f"This install takes over when Morrow next runs here and reaches the server. For now, {outage}.")
    if is_running(services):
        services.enqueue("tick", "")
    return show(
        f"This install now holds the account.{f' The one on {other} stands by within a tick.' if other else ''}"
    )


@app.command("accept-loss")
def accept_loss() -> None:
    """Go on with the memory, the conversations and the vault as they are now, after one was lost or replaced."""
    home = context.open_services().settings.home
    lost = lost_stores(home)
    accept_losses(home)
    if damaged := lost_stores(home, thorough=True):
        raise InputError(f"{' '.join(cause.words('en') for cause in damaged.values())} Move it away, and try again.")
    show(f"Morrow goes on with the {' and the '.join(lost)} as found now." if lost else "Nothing is lost.")
