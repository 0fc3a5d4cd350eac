"""`morrow doctor`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def doctor(
    as_json: Annotated[bool, typer.Option("--json", help="Print {healthy, checks} as JSON.")] = False,
    alert: Annotated[bool, typer.Option("--alert", help="Also send a test alert by each route.")] = False,
    timeout: Annotated[float, typer.Option(min=0.1, max=600, help="Seconds to wait for each answer.")] = 15,
) -> None:
    """Try everything that Morrow depends on, and say how to mend what fails.

    It exits 1 on a fault; a warning leaves it at 0. It spends no money, and sends no mail and no alert unless asked.
    """
    import json
    from dataclasses import asdict

    from agent.admin.doctor.run import examine, report
    from agent.admin.terminal import tell
    from agent.cli.context import open_services
    from agent.core.home import find_home

    findings = examine(find_home(), open_services, timeout=timeout, alert=alert)
    healthy = all(finding.level != "fault" for finding in findings)
    if as_json:
        typer.echo(json.dumps({"healthy": healthy, "checks": list(map(asdict, findings))}, ensure_ascii=False))
    else:
        tell(report(findings))
    raise typer.Exit(0 if healthy else 1)
