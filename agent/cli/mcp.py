"""`morrow mcp`: the owner's other services."""

import os
import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from agent.admin import terminal
from agent.admin.mcp.readme_json import Server, read_servers
from agent.admin.mcp.servers import (
    add_server,
    list_tools,
    placeholders_in,
    remove_server,
    server_named,
    unmatched_marks,
)
from agent.admin.settings_files import SettingsDraft
from agent.admin.terminal import show
from agent.cli.output import AsJson, show_json
from agent.core.errors import InputError
from agent.core.files import read_text
from agent.core.home import load_settings
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.store.mcp_tokens import McpTokens
from agent.text.strings import one_line

app = typer.Typer()
group = typer.Typer(help="Add, list, try and sign in to MCP servers.", no_args_is_help=True)
app.add_typer(group, name="mcp")

Name = Annotated[str, typer.Argument(help="The server's name in `morrow mcp list`.")]


@group.command(context_settings={"ignore_unknown_options": True})
def add(
    words: Annotated[
        list[str] | None,
        typer.Argument(help="NAME URL; or NAME -- COMMAND...; or a README's JSON, as text, a file or - for stdin."),
    ] = None,
    purpose: Annotated[str, typer.Option(help="One line that tells the model what the server is for.")] = "",
    env: Annotated[list[str] | None, typer.Option(help="NAME=value, for a command. Kept in .env.")] = None,
    header: Annotated[list[str] | None, typer.Option(help="'Name: value', for a URL. Kept in .env.")] = None,
    approve: Annotated[list[str] | None, typer.Option(help="A tool that needs approval; * matches any.")] = None,
) -> None:
    """Add a server to the settings."""
    draft = SettingsDraft(load_settings().home)
    servers = _described(words or ["-"])
    for name, server in servers.items():
        server["env"] = server.get("env", {}) | _pairs(env, "=", "--env NAME=value")
        server["headers"] = server.get("headers", {}) | _pairs(header, ":", "--header 'Name: value'")
        if places := placeholders_in(server):
            raise InputError(
                f"Nothing was added: {name} still has the README's example value in {', '.join(places)}. "
                "Put in your own, or give it with --env or --header."
            )
        server |= {"purpose": one_line(purpose or server.get("purpose") or _ask_purpose(name)), "approve": approve}
        add_server(draft, name, server)
    settings = draft.save()
    for name in servers:
        sign_in = f", and `morrow mcp login {name}` signs in if it asks for that" if settings.mcp[name].url else ""
        show(f"Added {name}. `morrow mcp test {name}` tries it{sign_in}.")
        if name not in settings.default_tools:
            show(f"You have set clones.default_tools. Add {name} to it, or only a task with `tools: {name}` has it.")
    show("Restart Morrow to use it.")


@group.command("list")
def list_servers(as_json: AsJson = False) -> None:
    """List the servers. None is started."""
    settings = load_settings()
    servers = [_facts(name, settings) for name in sorted(settings.mcp)]
    if as_json:
        return show_json(servers)
    for each in servers:
        notes = [
            "its sign-in has lapsed" if each["lapsed"] else "signed in" if each["signed_in"] else "",
            "" if each["default"] else f"only with `tools: {each['name']}`",
            f"approval for {', '.join(marks)}" if (marks := settings.mcp[str(each["name"])].approve) else "",
        ]
        show(
            f"{each['name']}: {each['purpose'] or '(no purpose)'}",
            f"  {'; '.join(filter(None, [str(each['where']), *notes]))}",
        )
    if not servers:
        show("There is no MCP server. `morrow mcp add` adds one.")


@group.command()
def test(name: Annotated[str, typer.Argument(help="The server. Left out, all of them.")] = "") -> None:
    """Start a server as a clone would, and list its tools. Exits 1 if one cannot be used."""
    settings = load_settings()
    if not (name or settings.mcp):
        raise InputError("There is no MCP server. `morrow mcp add` adds one.")
    works = [_try(each, settings) for each in ([name.lower()] if name else sorted(settings.mcp))]
    raise typer.Exit(0 if all(works) else 1)


@group.command()
def login(
    name: Name,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The local port that the browser returns to.")] = 8766,
) -> None:
    """Sign in to a server with OAuth. This machine needs no browser, and Morrow needs no restart."""
    from agent.admin.mcp.login import log_in  # the SDK is slow to import

    settings, name = load_settings(), name.lower()
    log_in(name, server_named(settings, name), McpTokens(settings.home), port)
    show(f"Signed in to {name}, which offers {len(list_tools(name, settings))} tools.")


@group.command()
def remove(name: Name) -> None:
    """Take a server out of the settings, with its secrets and its sign-in."""
    draft, name = SettingsDraft(load_settings().home), name.lower()
    remove_server(draft, name)
    draft.save()
    McpTokens(draft.home).forget(name)
    show(f"Removed {name}. Restart Morrow.")


def _described(words: list[str]) -> dict[str, Server]:
    if len(words) <= 2 and (text := _json_in(words[-1])) is not None:
        return read_servers(text, words[0].lower() if len(words) == 2 else "")
    if len(words) == 1:
        raise InputError("After the name, give the server's URL, or -- and its command.")
    is_url = len(words) == 2 and words[1].lower().startswith(("http://", "https://"))
    return {words[0].lower(): {"url": words[1]} if is_url else {"command": words[1:]}}


def _json_in(word: str) -> str | None:
    if word == "-":
        if not terminal.has_terminal():
            return _piped()
        show("Paste the JSON from the server's README:")
        return terminal.read_json()
    if word.lstrip().startswith(("{", '"', "```")):
        return word
    return read_text(Path(os.path.expanduser(word)), terminal.LONGEST_ANSWER) if word.endswith(".json") else None


def _piped() -> str:
    piped = sys.stdin.buffer.read(terminal.LONGEST_ANSWER + 1)
    if len(piped) > terminal.LONGEST_ANSWER:
        raise InputError(f"That is longer than the limit of {terminal.LONGEST_ANSWER:,} bytes.")
    try:
        return piped.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("Standard input is not UTF-8 text.") from None


def _pairs(given: list[str] | None, separator: str, form: str) -> dict[str, str]:
    parts = [each.partition(separator) for each in given or ()]
    if not all(name.strip() and found for name, found, _ in parts):
        raise InputError(f"Write it as {form}.")
    return {name.strip(): value.strip() for name, _, value in parts}


def _ask_purpose(name: str) -> str:
    default = f"the owner's {name} service"
    if not terminal.has_terminal():
        return default
    return str(typer.prompt(f"What is {name} for? The model sees this line", default=default))


def _facts(name: str, settings: Settings) -> dict[str, object]:
    """An address's path and a command's arguments may hold a key, so they are left out."""
    server = settings.mcp[name]
    return {
        "name": name,
        "purpose": server.purpose,
        "where": urlsplit(server.url).hostname if server.url else server.command[0].partition(" ")[0],
        "default": name in settings.default_tools,
        "approve": server.approve,
        "signed_in": McpTokens(settings.home).has_signed_in(name),
        "lapsed": McpTokens(settings.home).has_lapsed(name),
    }


def _try(name: str, settings: Settings) -> bool:
    try:
        tools = list_tools(name, settings)
    except InputError as error:
        show(str(error))
        return False
    show(f"{name} offers {len(tools)} tools:")
    for each in tools:
        mark = " [needs approval]" if each.needs_approval else " [read-only]" if each.read_only else ""
        show(f"  {each.name}{mark}: {one_line(Redactor(settings)(each.description), 80)}")
    if unmatched := unmatched_marks(name, settings.mcp[name], tools):
        show(f"mcp.{name}.approve names {', '.join(unmatched)}, which is none of these, so it guards nothing.")
    return not unmatched
