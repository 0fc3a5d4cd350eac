"""`morrow up`."""

from contextlib import ExitStack

import typer

app = typer.Typer()


@app.command()
def up() -> None:
    """Run Morrow in the foreground: beat, both workers, the web app and the watcher.

    With no redis.url in the settings it also runs a private Redis, kept in the home's redis folder. A part that dies
    is started again. Ctrl-C or SIGTERM stops everything, and work that was cut short resumes at the next start.
    """
    from agent.runtime.supervisor import run

    run(_start_web)


def _start_web(started: ExitStack) -> None:
    """In threads of this process, which saves the memory of another. The work goes on without them."""
    from agent.cli.context import open_services
    from agent.core.log import log, log_and_continue

    with log_and_continue("starting the web app"):
        from agent.web.server import CannotListen, start

        try:
            started.callback(start(open_services()))
        except CannotListen as error:
            started.callback(error.stop)
            log.warning("the web app is off", reason=str(error))
