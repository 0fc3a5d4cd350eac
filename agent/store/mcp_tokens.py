"""The home's `mcp-tokens.json`: each MCP server's sign-in, as the opaque values that the SDK asks to have kept."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, ValidationError

from agent.core.disk_errors import file_error
from agent.core.errors import InputError
from agent.core.files import read_text, write_text

FILE_NAME = "mcp-tokens.json"
FORMAT = 1
_LARGEST_FILE = 4 * 2**20


class _Entry(BaseModel):
    value: str
    expires: float | None = None  # by this machine's own clock, as the SDK counts

    @property
    def is_live(self) -> bool:
        return self.expires is None or time.time() < self.expires


class _File(BaseModel):
    format: int = FORMAT
    servers: dict[str, dict[str, _Entry]] = {}
    lapsed: set[str] = set()


class McpTokens:
    def __init__(self, home: Path) -> None:
        self._path = home / FILE_NAME

    def has_signed_in(self, server: str) -> bool:
        """Whether it ever has, though the sign-in may have lapsed. Only tokens are kept with no expiry."""
        return any(entry.expires is None for entry in self._read().servers.get(server, {}).values())

    def has_lapsed(self, server: str) -> bool:
        return server in self._read().lapsed

    def set_lapsed(self, server: str, lapsed: bool) -> None:
        if self.has_lapsed(server) != lapsed:
            with self._edit() as file:
                file.lapsed = file.lapsed | {server} if lapsed else file.lapsed - {server}

    def get(self, server: str, key: str) -> str | None:
        entry = self._read().servers.get(server, {}).get(key)
        return entry.value if entry and entry.is_live else None

    def compare_and_set(self, server: str, key: str, expected: str | None, value: str | None, ttl: int | None) -> bool:
        """Atomic between processes, so that a refresh token that works once is used once."""
        with self._edit() as file:
            entries = {name: entry for name, entry in file.servers.get(server, {}).items() if entry.is_live}
            if (entries[key].value if key in entries else None) != expected:
                return False
            entries.pop(key, None)
            if value is not None:
                entries[key] = _Entry(value=value, expires=None if ttl is None else time.time() + ttl)
            file.servers[server] = entries
        return True

    def forget(self, server: str) -> None:
        if server in self._read().servers:
            with self._edit() as file:
                file.servers.pop(server, None)
                file.lapsed.discard(server)

    def _read(self) -> _File:
        if not self._path.exists():
            return _File()
        try:
            file = _File.model_validate_json(read_text(self._path, _LARGEST_FILE))
        except ValidationError:
            raise InputError(f"{self._path} is damaged; move it away and run `morrow mcp login` again") from None
        if file.format > FORMAT:
            raise InputError(f"{self._path} was written by a newer Morrow (format {file.format}); upgrade Morrow")
        return file

    @contextmanager
    def _edit(self) -> Iterator[_File]:
        from filelock import FileLock  # slow to import

        try:
            with FileLock(self._path.with_name(".mcp-tokens.lock")):
                file = self._read()
                yield file
                write_text(self._path, file.model_dump_json(indent=1))
        except OSError as error:
            raise file_error(self._path, error) from None
