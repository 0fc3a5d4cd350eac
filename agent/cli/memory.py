"""`morrow memory`: what Morrow remembers. It is a file in the home, so this needs no Redis."""

from datetime import tzinfo
from typing import Annotated

import typer

from agent.admin.terminal import show
from agent.cli import context
from agent.cli.output import AsJson, show_json, table
from agent.core.errors import InputError
from agent.knowledge.memory import Entry
from agent.knowledge.todos import looks_like_todo
from agent.text.strings import one_line

app = typer.Typer()
group = typer.Typer(help="Search, list, add and forget memories.", no_args_is_help=True)
app.add_typer(group, name="memory")

Limit = Annotated[int, typer.Option(min=1, help="The most to show.")]


@group.command()
def search(
    query: Annotated[list[str], typer.Argument(help="Words in English or Chinese.")],
    limit: Limit = 10,
    as_json: AsJson = False,
) -> None:
    """Find memories, the most relevant first."""

    services = context.open_services()
    _show(services.settings.zone, services.memory.search(" ".join(query), limit), as_json)


@group.command("list")
def list_memories(limit: Limit = 100, as_json: AsJson = False) -> None:
    """List memories, newest first."""

    services = context.open_services()
    _show(services.settings.zone, services.memory.recent(limit), as_json)


@group.command()
def add(
    text: Annotated[list[str], typer.Argument(help="A fact, a preference or an insight.")],
    replaces: Annotated[int | None, typer.Option(metavar="ID", help="The memory that this one corrects.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Keep it even if it reads like a to-do.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remember something."""

    services, words = context.open_services(), " ".join(text)
    if looks_like_todo(words) and not force:
        raise InputError("That reads like a to-do, and nothing acts on a memory. Use `morrow timer add`, or --force.")
    entry = services.memory.add(services.redact(words), source="command line", now=services.clock(), replaces=replaces)
    if as_json:
        return show_json(vars(entry), services.settings.zone)
    show(f"Remembered as {entry.id}.")


@group.command()
def forget(id: Annotated[int, typer.Argument(help="The id that `list` and `search` show.")]) -> None:
    """Forget a memory for good."""

    memory = context.open_services().memory
    entry = memory.get(id)
    if entry is None or not memory.forget(id):
        raise InputError(f"There is no memory {id}.")
    show(f"Forgot {id}: {entry.text}")


def _show(zone: tzinfo, entries: list[Entry], as_json: bool) -> None:

    if as_json:
        return show_json([vars(entry) for entry in entries], zone)
    rows = [
        (
            str(entry.id),
            f"{entry.created.astimezone(zone):%Y-%m-%d}",
            one_line(entry.source, 40) + " (exposed)" * entry.exposed,
            entry.text,
        )
        for entry in entries
    ]
    show(table(("ID", "DATE", "SOURCE", "TEXT"), rows) if rows else "No memories.")
