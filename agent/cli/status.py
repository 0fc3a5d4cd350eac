"""`morrow status`: is the work getting done?"""

import typer

from agent.admin.terminal import show
from agent.cli import context
from agent.cli.output import AsJson, show_json, table

app = typer.Typer()


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show whether Morrow is healthy, and what to do if it is not. Exits 1 unless it is.

    Health is judged from finished work, so this answers while the workers or Redis are down.
    """

    services = context.open_services()
    found, settings = services.status.read(), services.settings
    if as_json:
        show_json(found.as_json())
    else:
        checks = found.health.checks
        rows = [(check.name, "ok" if check.ok else "RED", f"{check.detail} {check.cause}") for check in checks]
        fixes = dict.fromkeys(check.fix for check in found.health.faults)
        parts = (
            [found.headline(settings)],
            [table(("CHECK", "", ""), rows)],
            fixes,
            found.summary(settings),
            found.warnings,
        )
        show("\n\n".join("\n".join(part) for part in parts if part))
    raise typer.Exit(not found.health.healthy)
