"""Take the configured secrets out of text before it reaches a model, a mail, a trace or a log."""

import json
import re
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from agent.core.settings import Settings

_SHORTEST = 6  # anything shorter would match ordinary words
_PLAIN_VARIABLES = re.compile(r"(PATH|HOME|LANG|TZ|LC_\w+|\w+_(DIR|PATH|ROOT|FILE|ENV|LEVEL|HOST))", re.IGNORECASE)
_MCP_TOKEN = re.compile(r'(?:access_token|refresh_token|client_secret)\\": ?\\"([^"\\]+)')  # JSON inside JSON
_SECRET_PARAMETER = re.compile("key|token|secret|pass|auth|sig", re.IGNORECASE)


class Redactor:
    def __init__(self, settings: Settings) -> None:
        self._token_file = settings.token_file
        self._token_version: tuple[int, int] | None = None
        self._mcp_file = settings.home / "mcp-tokens.json"
        self._mcp_version: tuple[int, int] | None = None
        self._secrets: frozenset[str] = frozenset()
        self._learn(_configured(settings))

    def __call__(self, text: str) -> str:
        # `morrow auth` replaces the token under running workers. The Google client names a bad token file.
        with suppress(OSError, ValueError, AttributeError):
            stat = self._token_file.stat()
            if (version := (stat.st_ino, stat.st_mtime_ns)) != self._token_version:
                token = json.loads(self._token_file.read_text(encoding="utf-8-sig"))
                self._learn([str(token.get(key) or "") for key in ("token", "refresh_token", "client_secret")])
                self._token_version = version
        with suppress(OSError, ValueError):  # and so does a refresh of an MCP server's
            stat = self._mcp_file.stat()
            if (version := (stat.st_ino, stat.st_mtime_ns)) != self._mcp_version:
                self._learn(_MCP_TOKEN.findall(self._mcp_file.read_text(encoding="utf-8")))
                self._mcp_version = version
        return self._pattern.sub("[secret]", text)

    def within(self, value: Any) -> Any:
        """JSON with every string redacted."""
        if isinstance(value, dict):
            return {key: self.within(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.within(item) for item in value]
        return self(value) if isinstance(value, str) else value

    def learn_mcp_entry(self, value: str) -> None:
        """One value of `mcp-tokens.json`, for a worker that does not have the file."""
        self._learn(_MCP_TOKEN.findall(json.dumps(value)))

    def _learn(self, secrets: list[str]) -> None:
        self._secrets = self._secrets.union(secrets)
        spellings = {
            spelling
            for secret in self._secrets
            if len(secret) >= _SHORTEST
            for spelling in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1])
        }
        self._pattern = re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)")


def _configured(settings: Settings) -> list[str]:
    found = [settings.web.token, settings.phone.token, settings.heartbeat.url, *settings.alerts.urls]
    found += [*settings.provider_keys.values(), *(provider.api_key for provider in settings.providers.values())]
    found += [settings.caldav.password] if settings.caldav else []
    found += [settings.mailbox.password] if settings.mailbox else []
    found += [secret for account in settings.accounts.values() for secret in (account.password, account.ics_url)]
    found += [settings.telegram.token] if settings.telegram else []
    found += [settings.matrix.password] if settings.matrix else []
    found.append(settings.search.api_key)
    urls = (settings.redis.url, settings.search.url, *settings.alerts.urls)
    for url in (*urls, *(server.url for server in settings.mcp.values())):
        with suppress(ValueError):
            parts = urlsplit(url)
            found.append(parts.password or "")
            found += [value for name, value in parse_qsl(parts.query) if _SECRET_PARAMETER.search(name)]
    found += [hook.token for hook in settings.hooks.values()]
    for server in settings.mcp.values():
        found.append(server.client_secret)
        found += [value for name, value in server.env.items() if not _PLAIN_VARIABLES.fullmatch(name)]
        found += [part for value in server.headers.values() for part in (value, value.rpartition(" ")[2])]
    return found
