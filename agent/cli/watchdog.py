"""`morrow watchdog`, for another host."""

import signal
import threading
from datetime import timedelta
from functools import partial
from typing import Annotated

import typer

from agent.core.errors import InputError
from agent.core.log import log, start_logging
from agent.watch.routes import apprise_routes, open_route
from agent.watch.watchdog import Watchdog, poll

app = typer.Typer()


@app.command()
def watchdog(
    url: Annotated[str, typer.Option(envvar="MORROW_WATCHDOG_URL", help="Morrow's /health address.")],
    alert: Annotated[list[str], typer.Option(envvar="MORROW_WATCHDOG_ALERT", help="An Apprise URL. May be repeated.")],
    every: Annotated[float, typer.Option(min=0.1, max=86400, help="Seconds between looks.")] = 30,
    grace: Annotated[float, typer.Option(min=0, max=86400, help="Seconds of red or silence before an alert.")] = 180,
    heartbeat: Annotated[
        str, typer.Option(envvar="MORROW_WATCHDOG_HEARTBEAT", help="A URL to ping while the watchdog itself lives.")
    ] = "",
) -> None:
    """Watch Morrow from another host: one alert when it is red or gone, one when it is back.

    It needs no home, Redis or Google.
    """

    if not all(each.startswith(("http://", "https://")) for each in (url, heartbeat or url)):
        raise InputError("--url and --heartbeat start with http:// or https://, as in http://10.0.0.2:8765/health.")
    for number, route in enumerate(alert, 1):
        try:
            open_route(route)
        except InputError as error:
            raise InputError(f"--alert number {number} is {error}.") from None
    start_logging()
    stop = threading.Event()
    for ending in (signal.SIGTERM, signal.SIGINT):
        signal.signal(ending, lambda *_: stop.set())
    health_url = f"{url.rstrip('/')}/health" if url.rstrip("/").count("/") == 2 else url
    ask = partial(poll, health_url, timeout=min(10, max(2, every)))
    log.info("watching", every=every, grace=grace)
    Watchdog(ask, apprise_routes(alert), timedelta(seconds=every), timedelta(seconds=grace), heartbeat).run(stop)
