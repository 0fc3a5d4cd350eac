"""`morrow pause` and `morrow resume`. The pause is kept in the home, so both work while Redis is down."""

from typing import Annotated

import typer

from agent.admin.terminal import show
from agent.cli import context
from agent.cli.ledger import is_running
from agent.cli.when import FORMS, parse_when
from agent.runs.explain import local_time

app = typer.Typer()


@app.command()
def pause(
    until: Annotated[str | None, typer.Option(metavar="WHEN", help=f"Resume by itself: {FORMS}.")] = None,
) -> None:
    """Stop planning and the model's work, before it changes or sends anything more.

    Reading the calendar and mail, `run:` commands, approvals and health checks go on.
    """

    services = context.open_services()
    end = None if until is None else parse_when(until, services.clock(), services.settings.zone)
    services.pause.start(end)
    show(
        f"Paused until {local_time(end, services.settings.zone)}." if end else "Paused. `morrow resume` ends the pause."
    )


@app.command()
def resume() -> None:
    """End a pause.

    Each waiting task follows its own `late`, the missed ones share one mail, and waiting mail is answered.
    """

    services = context.open_services()
    was_paused = services.pause.is_on()
    services.pause.end()
    if running := is_running(services):
        services.enqueue("tick", "")
    note = "" if running else " Morrow is not running; `morrow up` starts it."
    show(("Resumed." if was_paused else "Morrow was not paused.") + note)
