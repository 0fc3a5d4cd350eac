"""Change morrow.toml and .env, and leave the rest of each as its owner wrote it."""

import os
import re
from collections.abc import Mapping, MutableMapping
from io import StringIO
from pathlib import Path
from typing import Any

import tomlkit
from dotenv.parser import parse_stream
from tomlkit.exceptions import TOMLKitError

from agent.admin import terminal
from agent.core.errors import InputError
from agent.core.files import read_text, write_text
from agent.core.home import LARGEST_FILE, read_environment, read_written, settings_from
from agent.core.settings import Settings

_TEMPLATE = """\
# Morrow's settings. Restart Morrow after a change; `morrow doctor` checks them.
# Secrets are in .env, beside this file. `morrow connect` adds a calendar, a mailbox or an alert route.

[owner]
timezone = "Asia/Shanghai"
language = "en"  # "en" or "zh"
# Only mail and events from these addresses are obeyed. Morrow writes to the first.
emails = []

[plan]
at = "20:45"  # when tomorrow is planned
window = "02:00-20:59"  # the hours that it may fill

[budget]
daily_usd = 3
monthly_usd = 90

[mail]
# Mail to these goes out at once. Mail to anyone else but you waits for your approval.
trusted = []
"""
_PLACEHOLDER = {"MORROW_OWNER__EMAILS": "owner@morrow.invalid"}


class SettingsDraft:
    """A home's settings while they are being made. Nothing is written until it is saved."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.file = home / "morrow.toml"
        self.is_new = not self.file.exists()
        self._document = tomlkit.parse(_TEMPLATE) if self.is_new else read_document(self.file)
        self._as_found = "" if self.is_new else self._document.as_string()
        self._variables: dict[str, str] = {}

    def variable(self, name: str) -> str:
        return self._environment().get(name, "")

    def has(self, section: str, key: str) -> bool:
        return bool(self.variable(f"MORROW_{section}__{key}".upper()) or value_at(self._document, (section, key)))

    def settings(self) -> Settings:
        """As Morrow would read them, with a placeholder for an address that has not been asked for yet."""
        placeholder = {} if self.has("owner", "emails") else _PLACEHOLDER
        return settings_from(self.home, self._document.unwrap(), self._environment() | placeholder)

    def ask_for_owner_address(self) -> None:
        if self.has("owner", "emails"):
            return
        if not terminal.has_terminal():
            raise InputError("Give your own mail address with --email, or run this in a terminal.")
        terminal.ask("Your own mail address", lambda answer: self.set("owner", "emails", answer, "The address"))

    def checked(self, section: str, key: str, value: str, source: str) -> Any:
        """The value as the settings take it. An InputError names `source`."""
        name = f"MORROW_{section}__{key}".upper()
        try:
            return getattr(getattr(settings_from(self.home, {}, _PLACEHOLDER | {name: value}), section), key)
        except InputError as error:
            raise InputError(re.sub(rf"{name}: [\w.]+", source, str(error))) from None

    def set(self, section: str, key: str, value: str, source: str) -> None:
        put_at(self._document, (section, key), self.checked(section, key, value, source))

    def put(self, *path: str, value: object) -> None:
        """For keys that are valid only together: `settings` and `save` check them. None removes the key."""
        put_at(self._document, path, value)

    def put_secret(self, *path: str, value: str) -> None:
        """A setting that is kept in .env, in place of any that morrow.toml has."""
        self.put(*path, value=None)
        self.set_secret(f"MORROW_{'__'.join(path)}".upper().replace("-", "_"), value)

    def set_secret(self, name: str, value: str) -> None:
        self._variables[name] = value

    def save(self) -> Settings:
        """morrow.toml is written last, because Compose's services start as soon as it is there."""
        settings = settings_from(self.home, self._document.unwrap(), self._environment())
        self.save_secrets()
        if self._document.as_string() != self._as_found:
            write_text(self.file.resolve(), self._document.as_string())
        return settings

    def save_secrets(self) -> None:
        file = self.home / ".env"
        if self._variables:
            write_text(file.resolve(), with_variables(read_if_exists(file), self._variables))

    def _environment(self) -> dict[str, str]:
        return {name: value for name, value in (read_environment(self.home) | self._variables).items() if value}


def make_home(home: Path) -> None:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path, mode in ((home, 0o700), (home / ".env", 0o600), (home / "google-token.json", 0o600)):
        if path.exists() and path.stat().st_uid == os.getuid():
            path.chmod(mode)


def read_if_exists(file: Path) -> str:
    return read_text(file, LARGEST_FILE) if file.exists() else ""


def read_document(file: Path) -> tomlkit.TOMLDocument:
    read_written(file)  # its error messages are clearer than tomlkit's
    try:
        return tomlkit.parse(read_text(file, LARGEST_FILE))
    except (TOMLKitError, RecursionError):
        raise InputError(f"{file} is nested too deeply, or has a section in two places.") from None


def value_at(table: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        table = table.get(_as_written(table, key)) if isinstance(table, Mapping) else None
    return table


def put_at(table: MutableMapping[str, Any], path: tuple[str, ...], value: object) -> None:
    """None takes the key away."""
    key = _as_written(table, path[0])
    if len(path) > 1 and isinstance(table.get(key), MutableMapping):
        put_at(table[key], path[1:], value)
    elif value is None:
        table.pop(key, None)
    else:
        for inner in reversed(path[1:]):
            value = {inner: value}
        table[key] = value


def _as_written(table: Mapping[str, Any], key: str) -> str:
    return key if key in table else next((each for each in table if each.lower() == key.lower()), key)


def with_variables(text: str, variables: Mapping[str, str]) -> str:
    """The text of a .env with these set, or taken away where the value is empty."""
    names = {name.upper() for name in variables}
    kept = "".join(
        each.original.string for each in parse_stream(StringIO(text)) if (each.key or "").upper() not in names
    )
    added = "".join(f"{name}={_quoted(value)}\n" for name, value in variables.items() if value)
    return kept + ("\n" if kept and not kept.endswith("\n") else "") + added


def _quoted(value: str) -> str:
    return value if re.fullmatch(r"[\w:/.@+=-]+", value) else "'" + re.sub(r"(['\\])", r"\\\1", value) + "'"
