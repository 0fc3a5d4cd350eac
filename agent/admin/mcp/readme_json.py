"""Read the `mcpServers` JSON that a server's README prints."""

import json
import re
from typing import Any

from agent.core.errors import InputError
from agent.core.settings.clones import TOOLSETS

Server = dict[str, Any]  # with the keys of [mcp.NAME]

_URL_KEYS = ("url", "serverUrl", "httpUrl")
# READMEs often print JSON with comments and trailing commas. Strings are matched first, so that they are left alone.
_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|^[ \t]*```\w*[ \t\r]*$", re.M)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*(?:[}}\]]|\Z))")


def read_servers(text: str, name: str = "") -> dict[str, Server]:
    """By the names that they get here. `name` renames the only one, or names one that the JSON gives bare."""
    found = _parse(text)
    for wrapper in ("mcp", "mcpServers", "servers"):
        if isinstance(found.get(wrapper), dict) and not _is_server(found[wrapper]):
            found = found[wrapper]
    if _is_server(found):
        if not name:
            raise InputError("That JSON does not name its server. Give a name first: `morrow mcp add NAME JSON`.")
        found = {name: found}
    servers = {given: entry for given, entry in found.items() if _is_server(entry)}
    if not servers:
        raise InputError('That JSON has no server. It should look like {"mcpServers": {"NAME": {"command": ...}}}.')
    if name and len(servers) > 1:
        raise InputError(f"That JSON has {len(servers)} servers, so they keep their own names. Leave the name out.")
    named = {name or _own_name(given): _server(given, entry) for given, entry in servers.items()}
    if len(named) < len(servers):
        raise InputError("Two of those servers would get the same name here. Rename one in the JSON.")
    return named


def _parse(text: str) -> dict[str, Any]:
    for noise in (_COMMENT, _TRAILING_COMMA):
        text = noise.sub(lambda found: found[1] or "", text)
    try:
        parsed = json.loads(f"{{{text}}}" if text.lstrip().startswith('"') else text)
    except json.JSONDecodeError as error:
        advice = " Replace the curly quotes with straight ones." if re.search("[“”]", text) else ""
        raise InputError(f"That is not valid JSON: {error.msg}, on line {error.lineno}.{advice}") from None
    except (RecursionError, ValueError):
        raise InputError("That JSON is nested too deeply, or has a number that is too long.") from None
    return parsed if isinstance(parsed, dict) else {}


def _is_server(entry: object) -> bool:
    return isinstance(entry, dict) and any(isinstance(entry.get(key), str | list) for key in ("command", *_URL_KEYS))


def _own_name(given: str) -> str:
    """From such names as "GitHub", "github.com/acme/crm-mcp" and "memory", which a built-in toolset has."""
    name = re.sub(r"[^a-z0-9]+", "-", given.lower().rstrip("/").rpartition("/")[2]).strip("-")[:24].rstrip("-")
    if not name:
        raise InputError("That server's name has no letter from a to z. Give one first: `morrow mcp add NAME JSON`.")
    return f"{name}-mcp" if name in TOOLSETS else name


def _server(given: str, entry: dict[str, Any]) -> Server:
    if "sse" in (entry.get("type"), entry.get("transport")):
        raise InputError(
            f"{given} uses MCP's old SSE transport, which Morrow does not speak. Look in its README for a Streamable "
            "HTTP address, which usually ends in /mcp."
        )
    command, args = entry.get("command"), entry.get("args") or []
    env, headers = entry.get("env") or {}, entry.get("headers") or {}
    if not (isinstance(args, list) and isinstance(env, dict) and isinstance(headers, dict)):
        raise InputError(f'In {given}, "args" must be a list, and "env" and "headers" must be objects.')
    purpose = {"purpose": entry["description"]} if isinstance(entry.get("description"), str) else {}
    if command:
        words = [*(command if isinstance(command, list) else [command]), *args]
        return {"command": list(map(_text, words)), "env": {key: _text(each) for key, each in env.items()}} | purpose
    url = next((entry[key] for key in _URL_KEYS if entry.get(key)), "")
    return {"url": url, "headers": {key: _text(each) for key, each in headers.items()}} | purpose


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
