"""`morrow up`."""

import sys
from functools import partial
from typing import Annotated

import typer

from agent.admin.terminal import has_terminal
from agent.cli import context
from agent.cli.web import web
from agent.core.log import log, start_logging
from agent.runtime.supervisor import Program, Supervisor

app = typer.Typer()


@app.command()
def up(link: Annotated[bool, typer.Option("--link", help="Print a link that logs in to the page.")] = False) -> None:
    """Run Morrow in the foreground: beat, both workers, the web app and the watcher.

    With no redis.url in the settings it also runs a private Redis, kept in the home's redis folder. A part that dies
    is started again, and the clone worker rests while there is no work.

    Ctrl-C or SIGTERM stops everything, and work that was cut short resumes at the next start.
    """
    start_logging()
    settings = context.open_services().settings
    if settings.has_google:
        from agent.admin.google.account import check_saved_sign_in

        check_saved_sign_in(settings)
    shows_link = link or (has_terminal() and sys.stdout.isatty())  # never into a log unasked
    arguments = ["agent", "web", "--beside-workers", *(["--link"] if shows_link else [])]
    supervisor = Supervisor(settings, Program(partial(web, beside_workers=True, link=shows_link), arguments))
    with supervisor.started():
        for key in {model.provider.key_setting for model in settings.models if model.provider.lacks_key}:
            log.warning(f"{key} is not set, so tasks wait. Put it in {settings.home}/.env and start again.")
        supervisor.run_until_signalled()
