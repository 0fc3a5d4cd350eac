"""Take the configured secrets out of text before it reaches a model, a mail, a trace or a log."""

import json
import re
from contextlib import suppress
from urllib.parse import quote, urlsplit

from agent.core.settings import Settings

_SHORTEST = 6  # anything shorter would match ordinary words
_PLAIN_VARIABLES = re.compile(r"(PATH|HOME|LANG|TZ|LC_\w+|\w+_(DIR|PATH|ROOT|FILE|ENV|LEVEL|HOST))", re.IGNORECASE)


class Redactor:
    def __init__(self, settings: Settings) -> None:
        spellings = {
            spelling
            for secret in _secrets(settings)
            if len(secret) >= _SHORTEST
            for spelling in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1])
        }
        self._pattern = re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)")

    def __call__(self, text: str) -> str:
        return self._pattern.sub("[secret]", text)


def _secrets(settings: Settings) -> list[str]:
    found = [settings.api_key, settings.web.token, settings.phone.token, settings.heartbeat.url, *settings.alerts.urls]
    for url in (settings.redis.url, *settings.alerts.urls, *(server.url for server in settings.mcp.values())):
        with suppress(ValueError):
            found.append(urlsplit(url).password or "")
    for server in settings.mcp.values():
        found += [value for name, value in server.env.items() if not _PLAIN_VARIABLES.fullmatch(name)]
        found += [part for value in server.headers.values() for part in (value, value.rpartition(" ")[2])]
    with suppress(OSError, ValueError, AttributeError):  # the Google client names a bad token file
        token = json.loads(settings.token_file.read_text(encoding="utf-8-sig"))
        found += [str(token.get(key) or "") for key in ("token", "refresh_token", "client_secret")]
    return found
