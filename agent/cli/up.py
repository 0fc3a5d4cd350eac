"""`morrow up`."""

import sys
from contextlib import ExitStack
from typing import Annotated

import typer

from agent.admin.terminal import has_terminal, show
from agent.cli import context
from agent.core.log import log, log_and_continue, start_logging
from agent.core.login_link import login_link
from agent.runtime.forks import ForkGate
from agent.runtime.supervisor import Supervisor
from agent.web import server

app = typer.Typer()

_RUNNING = """
Morrow is running, until you press Ctrl-C. Open this link, which logs in once:

    {link}

Or talk with it in another terminal: morrow chat
"""


@app.command()
def up(link: Annotated[bool, typer.Option("--link", help="Print a link that logs in to the page.")] = False) -> None:
    """Run Morrow in the foreground: beat, both workers, the web app and the watcher.

    With no redis.url in the settings it also runs a private Redis, kept in the home's redis folder. A part that dies
    is started again, and the clone worker rests while there is no work. Ctrl-C or SIGTERM stops everything, and work
    that was cut short resumes at the next start.
    """
    start_logging()
    services = context.open_services()
    settings = services.settings
    if settings.has_google:
        from agent.admin.google.account import check_saved_sign_in

        check_saved_sign_in(settings)
    gate = ForkGate(server.LASTING_THREADS)
    supervisor = Supervisor(settings, gate)
    with supervisor.started(), ExitStack() as web:
        for key in {model.provider.key_setting for model in settings.models if model.provider.lacks_key}:
            log.warning(f"{key} is not set, so tasks wait. Put it in {settings.home}/.env and start again.")
        # In threads of this process, which saves the memory of another. The work goes on without the web app.
        with log_and_continue("starting the web app"):
            try:
                web.callback(server.start(services, gate.busy))
            except server.CannotListen as error:
                web.callback(error.stop)
                log.warning("the web app is off", reason=str(error))
            else:
                if settings.web.token and (
                    link or (has_terminal() and sys.stdout.isatty())
                ):  # never into a log unasked
                    show(_RUNNING.format(link=login_link(settings, services.clock())))
        supervisor.run_until_signalled()
