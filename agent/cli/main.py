"""The `morrow` command. Each module adds its own commands and imports what they need only when they run."""

import gc
import sys
from importlib import import_module

import typer

from agent.core.errors import InputError, Outage, Rejected

# In the order that --help shows them.
_MODULES = (
    *("demo", "init", "auth", "doctor", "up", "status", "runs", "plan", "control", "approvals", "timer", "memory"),
    *("spend", "backup", "alert", "watchdog", "web", "compose", "tools"),
)

app = typer.Typer(
    help="An always-on personal agent whose to-do list is its Google Calendar.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in _MODULES:
    app.add_typer(import_module(f"agent.cli.{_name}").app)


def main() -> None:
    gc.set_threshold(20_000)  # importing makes many objects and next to no garbage
    try:
        app(prog_name="morrow")
    except (InputError, Outage, Rejected) as error:
        sys.exit(f"morrow: {error}")
    finally:
        gc.freeze()  # or the interpreter walks them all once more on its way out
