"""`morrow alert test`."""

import typer

from agent.admin.alerts import send_test_alert
from agent.admin.terminal import show
from agent.core.errors import InputError
from agent.core.home import load_settings

app = typer.Typer()
group = typer.Typer(help="Try the alert routes.", no_args_is_help=True)
app.add_typer(group, name="alert")


@group.command()
def test() -> None:
    """Send a test alert through every route in alerts.urls. Exits 1 if one fails."""
    settings = load_settings()
    if not settings.alerts.urls:
        raise InputError("alerts.urls is empty. Add an Apprise URL, such as ntfys://ntfy.sh/your-topic.")
    results = []
    for number, url in enumerate(settings.alerts.urls, 1):
        try:
            delivered = send_test_alert(url, settings)
            results.append("delivered" if delivered else "NOT delivered: check its address and token")
        except InputError as error:
            results.append(str(error))
        show(f"Route {number}: {results[-1]}")
    raise typer.Exit(set(results) != {"delivered"})
