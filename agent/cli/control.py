"""`morrow pause` and `morrow resume`. The pause is kept in the home, so both work while Redis is down."""

from typing import Annotated

import typer

from agent.cli.connect import waking_only_the_living
from agent.cli.output import show
from agent.cli.when import FORMS, parse_when

app = typer.Typer()


@app.command()
def pause(
    until: Annotated[str | None, typer.Option(metavar="WHEN", help=f"Resume by itself: {FORMS}.")] = None,
) -> None:
    """Stop clones, before their next effect, and planning.

    The senses, `run:` commands, approvals and health checks go on.
    """
    from agent.cli.context import open_services
    from agent.pipeline import control
    from agent.runs.explain import local

    services = open_services()
    end = None if until is None else parse_when(until, services.clock(), services.settings.zone)
    control.pause(services, end)
    show(f"Paused until {local(services, end)}." if end else "Paused. `morrow resume` ends the pause.")


@app.command()
def resume() -> None:
    """End a pause.

    Each waiting task follows its own `late`, the missed ones share one mail, and waiting mail is answered.
    """
    from agent.cli.context import open_services
    from agent.pipeline import control

    services = open_services()
    was_paused = services.pause.is_on()
    with waking_only_the_living(services) as running:
        control.resume(services)
    note = "" if running else " Morrow is not running; `morrow up` starts it."
    show(("Resumed." if was_paused else "Morrow was not paused.") + note)
