"""Secrets that the owner wrote inside morrow.toml: leave them out of a backup, and keep them through a restore."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import tomlkit

from agent.admin.settings_files import put_at, value_at
from agent.core.secrets import Redactor

KeyPath = tuple[str, ...]

_ALWAYS = (("web", "token"), ("phone", "token"), ("telegram", "token"), ("alerts", "urls"), ("heartbeat", "url"))
_HIDDEN = "[secret]"
_IN_A_URL = re.compile(r"(?<=://)[^/\s@]{1,500}(?=@)|(?<=[?&])(?!db=)[^\s&\"'=]{1,100}=[^\s&\"']+")
_IN_A_COMMAND = re.compile(r"((?:key|token|secret|password|bearer)[=: ]{1,3}[\"']?)(?![$/~-])[^\s\"']{6,}", re.I)
_SECRET_FLAG = re.compile(r"--[\w-]{0,40}(key|token|secret|password)", re.I)
_OLD_SETTING = re.compile(r"^[ \t]*#[ \t#]*[\w.-]{0,60}(token|key|secret|urls?|env|headers)[ \t]*=.*\n?", re.I | re.M)


def remove_secrets(document: tomlkit.TOMLDocument, redact: Redactor) -> tuple[str, list[KeyPath]]:
    """The file's text without its secrets, and where they were."""
    places = []
    for place, value in list(_settings_in(document.unwrap())):
        if (shown := _without_secret(place, value, redact)) != value:
            put_at(document, place, shown)
            places.append(place)
    return redact(_OLD_SETTING.sub("", document.as_string())), places


def carry_over_secrets(document: tomlkit.TOMLDocument, withheld: list[KeyPath], home: Mapping[str, Any]) -> list[str]:
    """Give an archive's settings the secrets that the home's have and they lack. Returns those that neither has."""
    for place, value in _settings_in(home):
        has_a_use = place[0].lower() not in ("mcp", "accounts", "hooks") or value_at(document, place[:2]) is not None
        lacks = place in withheld or (_is_secret_key(place) and not value_at(document, place))
        if lacks and has_a_use:
            put_at(document, place, value)
    return [".".join(place) for place in withheld if not value_at(home, place)]


def _settings_in(table: Mapping[str, Any], above: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _settings_in(value, (*above, key))
        elif value:
            yield (*above, key), value


def _is_secret_key(place: KeyPath) -> bool:
    lower = tuple(key.lower() for key in place)
    return (
        lower in _ALWAYS
        or lower[-1] in ("password", "api_key", "ics_url", "client_secret")
        or lower[::2] == ("hooks", "token")
        or (len(lower) == 4 and lower[0] == "mcp" and lower[2] in ("env", "headers"))
    )


def _without_secret(place: KeyPath, value: Any, redact: Redactor) -> Any:
    """None when the whole value is a secret."""
    section = place[0].lower()
    if _is_secret_key(place):
        is_plain = section == "mcp" and re.search(r"(^|_)(PATH|DIR|ROOT|FILE|HOST|LEVEL|TZ|LANG)$", place[-1].upper())
        return value if is_plain else None
    if isinstance(value, list):
        follows_flag = (isinstance(word, str) and _SECRET_FLAG.fullmatch(word) for word in ["", *value])
        return [
            _HIDDEN if flag else _without_secret(place, word, redact)
            for word, flag in zip(value, follows_flag, strict=False)
        ]
    if not isinstance(value, str):
        return value
    shown = _IN_A_COMMAND.sub(rf"\1{_HIDDEN}", redact(_IN_A_URL.sub("secret", value)))
    if section == "redis" and shown != value:
        return None
    return shown if "://" in shown or place[-1].lower() != "url" else "https://secret.invalid"
