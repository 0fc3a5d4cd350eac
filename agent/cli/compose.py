"""Two small commands that docker-compose.yml starts its services with."""

import os
import sys
import time
from typing import Annotated

import typer

from agent.core.errors import InputError
from agent.core.home import find_home, has_settings, load_settings, read_environment

app = typer.Typer()

_MAX_TASKS = 2000
_POLL_SECONDS = 1
_ADVICE = (
    "Morrow is not set up yet. Run this, and it starts by itself afterwards:\n    docker compose run --rm morrow init"
)


@app.command(hidden=True)
def await_init(
    command: Annotated[list[str] | None, typer.Argument()] = None,
    check: Annotated[bool, typer.Option("--check", help="Only exit 1 if the home is not set up.")] = False,
) -> None:
    """Wait until the home is set up and its settings can be read, then become COMMAND."""

    if check or not command:
        raise typer.Exit(0 if _is_set_up() else 1)
    said = ""
    while obstacle := _obstacle():
        if obstacle != said:
            typer.echo(said := obstacle, err=True)
        time.sleep(_POLL_SECONDS)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        raise InputError(f"{command[0]} cannot be started: {error.strerror}") from None


def _is_set_up() -> bool:
    return has_settings(find_home())


def _obstacle() -> str:

    try:
        if not _is_set_up():
            return _ADVICE
        settings = load_settings()
        if settings.has_google and not settings.token_file.exists():  # as after a restore without secrets
            return _ADVICE
    except InputError as error:
        return f"{error}\nMorrow starts as soon as that is fixed."
    return ""


@app.command()
def flower(
    address: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 5555,
) -> None:
    """Show the queues and workers in Flower. Its login is FLOWER_BASIC_AUTH in the home's .env."""

    home = load_settings().home
    login = read_environment(home).get("FLOWER_BASIC_AUTH", "")
    # Flower reads a comma as the start of another login.
    if not all(all(each.strip().partition(":")) for each in login.split(",")):
        raise InputError(
            f"Flower needs a login. Run `morrow init`, or put FLOWER_BASIC_AUTH=name:password in {home / '.env'}."
        )
    options = [f"--address={address}", f"--port={port}", f"--max-tasks={_MAX_TASKS}"]
    command = [sys.executable, "-m", "celery", "-A", "workers", "flower", *options]
    os.execve(sys.executable, command, os.environ | {"FLOWER_BASIC_AUTH": login})  # not an argument, which `ps` shows
