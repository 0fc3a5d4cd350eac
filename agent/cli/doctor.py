"""`morrow doctor`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from agent.admin.doctor.run import examine, report
from agent.admin.terminal import show
from agent.cli import context
from agent.core.home import find_home

app = typer.Typer()


@app.command()
def doctor(
    as_json: Annotated[bool, typer.Option("--json", help="Print {healthy, checks} as JSON.")] = False,
    alert: Annotated[bool, typer.Option("--alert", help="Also send a test alert by each route.")] = False,
    timeout: Annotated[float, typer.Option(min=0.1, max=600, help="Seconds to wait for each answer.")] = 15,
) -> None:
    """Try everything that Morrow depends on, and say how to fix what fails.

    It exits 1 on a fault; a warning leaves it at 0. It sends no mail, and no alert unless asked. It asks each
    model for one tool call, which costs a fraction of a cent.
    """

    findings = examine(find_home(), context.open_services, timeout=timeout, alert=alert)
    healthy = all(finding.level != "fault" for finding in findings)
    if as_json:
        typer.echo(json.dumps({"healthy": healthy, "checks": list(map(asdict, findings))}, ensure_ascii=False))
    else:
        show(report(findings))
    raise typer.Exit(0 if healthy else 1)
