"""`morrow web`: the web app and the watcher, without the workers."""

import signal
import threading

import typer

from agent.cli import context
from agent.core.login_link import page_address
from agent.web.server import start

app = typer.Typer()


@app.command()
def web() -> None:
    """Serve the page, /health and /phone, and send alerts and the heartbeat.

    `morrow up` does this too. Run it alone when you start beat and the workers yourself.
    """

    services, finished = context.open_services(), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: finished.set())
    stop = start(services)
    settings = services.settings.web
    off = "" if settings.token else " (the page is off until web.token is set)"
    typer.echo(f"Serving {page_address(settings)}{off}")
    finished.wait()
    stop()
