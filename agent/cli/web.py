"""`morrow web`: the web app and the watcher, without the workers."""

import signal
import threading
from contextlib import ExitStack
from typing import Annotated

import typer

from agent.admin.terminal import show
from agent.cli import context
from agent.core.log import log
from agent.core.login_link import login_link, page_address
from agent.runtime.memory import keep_memory_low
from agent.web import server

app = typer.Typer()

_RUNNING = """
Morrow is running, until you press Ctrl-C. Open this link, which logs in once:

    {link}

Or talk with it in another terminal: morrow chat
"""


@app.command()
def web(
    beside_workers: Annotated[bool, typer.Option("--beside-workers", hidden=True)] = False,
    link: Annotated[bool, typer.Option("--link", hidden=True)] = False,
) -> None:
    """Serve the page, /health and /phone, and send alerts and the heartbeat.

    `morrow up` does this too. Run it alone when you start beat and the workers yourself.
    """
    services, finished = context.open_services(), threading.Event()
    settings = services.settings
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: finished.set())
    keep_memory_low(settings)
    with ExitStack() as running:
        try:
            running.callback(server.start(services))
        except server.CannotListen as error:
            running.callback(error.stop)
            if not beside_workers:
                raise
            log.warning("the web app is off", reason=str(error))  # the watcher and the work go on
        else:
            if not beside_workers:
                off = "" if settings.web.token else " (the page is off until web.token is set)"
                typer.echo(f"Serving {page_address(settings.web)}{off}")
            elif link and settings.web.token:
                show(_RUNNING.format(link=login_link(settings, services.clock())))
        finished.wait()
