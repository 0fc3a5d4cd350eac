"""The `morrow` command. Each module adds its own commands and imports what they need only when they run."""

import importlib
import pkgutil
import sys

import typer

import agent.cli
from agent.core.errors import Mistake, Outage, Rejected

app = typer.Typer(
    help="An always-on personal agent whose to-do list is its Google Calendar.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in pkgutil.iter_modules(agent.cli.__path__):
    if _module.name != "main" and hasattr(_commands := importlib.import_module(f"agent.cli.{_module.name}"), "app"):
        app.add_typer(_commands.app)


def main() -> None:
    try:
        app(prog_name="morrow")
    except (Mistake, Outage, Rejected) as error:
        sys.exit(f"morrow: {error}")
