"""`morrow backup` and `morrow restore`."""

from typing import Annotated

import typer

from agent.admin import terminal
from agent.admin.backup.create import back_up
from agent.admin.backup.restore import restore_backup
from agent.admin.terminal import remark, show
from agent.core.errors import InputError
from agent.core.home import find_home, load_settings

app = typer.Typer()


@app.command()
def backup(
    file: Annotated[str, typer.Argument(help="The zip archive to write, or - for standard output.")],
    secrets: Annotated[
        bool, typer.Option("--secrets", help="Include .env, the Google sign-in and secrets in morrow.toml.")
    ] = False,
) -> None:
    """Write the settings and all that Morrow keeps to one archive.

    Morrow may be running or stopped. An earlier archive of the same name is replaced only when the new one is whole.
    """

    for line in back_up(load_settings(), file, secrets=secrets):
        (remark if file == "-" else show)(line)


@app.command()
def restore(
    file: Annotated[str, typer.Argument(help="An archive from `morrow backup`, or - for standard input.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Replace what the home holds without asking.")] = False,
) -> None:
    """Restore a backup, into an empty home or over this one.

    Stop Morrow first. The archive is checked before anything changes, and what it replaces is set aside in the home.
    Morrow then starts paused, without the mail that was held or unsent, and repeats no finished work.
    """

    def confirm(question: str) -> None:
        if yes:
            return
        if file == "-" or not terminal.has_terminal():
            raise InputError(f"{question} Nothing was changed. Add --yes to go ahead.")
        typer.confirm(f"{question} Go ahead?", abort=True)

    for line in restore_backup(find_home(), file, confirm):
        show(line)
