"""`morrow up`."""

import typer

app = typer.Typer()


@app.command()
def up() -> None:
    """Run Morrow in the foreground: beat, both workers, the web app and the watcher.

    With no redis.url in the settings it also runs a private Redis, kept in the home's redis folder. A part that dies
    is started again. Ctrl-C or SIGTERM stops everything, and work that was cut short resumes at the next start.
    """
    from agent.cli.supervisor.run import run

    run()
