"""`morrow alert test`: prove the way by which bad news would come."""

import typer

from agent.cli.output import show
from agent.core.errors import InputError

app = typer.Typer()
group = typer.Typer(help="Try the alert routes.", no_args_is_help=True)
app.add_typer(group, name="alert")


@group.command()
def test() -> None:
    """Send a test alert through every route in alerts.urls. Exits 1 if one fails."""
    from agent.core.clock import system_clock
    from agent.core.home import load_settings
    from agent.watch.routes import notify
    from agent.watch.state import AlertMessage

    settings = load_settings()
    if not settings.alerts.urls:
        raise InputError("alerts.urls is empty. Add an Apprise URL, such as ntfys://ntfy.sh/your-topic.")
    title = settings.say("Morrow: a test", "Morrow：测试")
    body = settings.say("Alerts reach you this way. Nothing is wrong.", "警报会通过此渠道送达。目前一切正常。")
    message = AlertMessage(key="test", title=title, body=body, created=system_clock(), good_news=True)
    verdicts = []
    for number, url in enumerate(settings.alerts.urls, 1):  # by number, since a URL is a secret
        try:
            verdicts.append("delivered" if notify(url, message) else "NOT delivered: check its address and token")
        except InputError as error:
            verdicts.append(str(error))
        show(f"Route {number}: {verdicts[-1]}")
    raise typer.Exit(set(verdicts) != {"delivered"})
