"""The `morrow` command. A command's module is imported only when it runs, so that `--help` and `status` start fast."""

import gc
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, cast

import typer
from typer.core import TyperGroup

from agent.core.deferred_imports import defer_unused_imports
from agent.core.disk_errors import file_error
from agent.core.errors import InputError, Outage, Rejected

# Each command's module and its line in --help, in the order shown. One with no line is hidden.
COMMANDS = {
    "demo": ("demo", "Watch Morrow work, with no account or key."),
    "init": ("init", "Set Morrow up."),
    "connect": ("connect", "Add a calendar, a mailbox, a chat or an account."),
    "auth": ("auth", "Sign in to Morrow's Google account."),
    "doctor": ("doctor", "Try everything that Morrow depends on."),
    "up": ("up", "Run Morrow in the foreground."),
    "chat": ("chat", "Talk with Morrow in this terminal."),
    "link": ("link", "Print a link that logs in to the page."),
    "status": ("status", "Show whether Morrow is healthy."),
    "runs": ("runs", "List runs and their outcomes."),
    "why": ("runs", "Say why something ran, did not run, or is waiting."),
    "retry": ("runs", "Run a failed or missed run again."),
    "undo": ("runs", "Take back a run's changes to your own mail."),
    "trace": ("runs", "Draw a run's tree of clones."),
    "plan": ("plan", "Plan a day now."),
    "ask": ("plan", "Run one task now, and print the answer."),
    "pause": ("control", "Stop the model's work and planning."),
    "resume": ("control", "End a pause."),
    "approvals": ("approvals", "List and decide what waits for your approval."),
    "timer": ("timer", "Set, list and cancel once-only tasks."),
    "mcp": ("mcp", "Add, list, try and sign in to MCP servers."),
    "memory": ("memory", "Search, list, add and forget memories."),
    "skills": ("skills", "Install and list skills, and say what they need."),
    "spend": ("spend", "Show what the model has cost."),
    "backup": ("backup", "Write the home and the ledger to one archive."),
    "restore": ("backup", "Restore a backup."),
    "take-over": ("recover", "Make this install the one that works."),
    "accept-loss": ("recover", "Go on without a lost memory or vault."),
    "alert": ("alert", "Try the alert routes."),
    "watchdog": ("watchdog", "Watch Morrow from another host."),
    "web": ("web", "Run the web app and the watcher alone."),
    "flower": ("compose", "Show the queues and workers in Flower."),
    "tools": ("tools", "Plumbing for scripts and skills."),
    "await-init": ("compose", ""),
}


class _LazyCommands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        module = import_module(f"agent.cli.{COMMANDS[name][0]}")
        module.app.rich_markup_mode = None
        return typer.main.get_group(module.app).commands[name]

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)


class _Morrow(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = cast(Any, _LazyCommands())

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items() if summary])

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # `morrow runs | head`, which Typer ends quietly
            raise
        except OSError as error:
            raise file_error(error.filename or "The disk that Morrow was writing to", error) from None


app = typer.Typer(cls=_Morrow, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def morrow() -> None:
    """An always-on personal agent whose to-do list is its calendar."""


def main() -> None:
    gc.set_threshold(20_000)  # importing makes many objects and almost no garbage
    defer_unused_imports()
    try:
        app(prog_name="morrow")
    except (InputError, Outage, Rejected) as error:
        sys.exit(f"morrow: {error}")
    finally:
        gc.freeze()  # or the interpreter walks every object once more on its way out
