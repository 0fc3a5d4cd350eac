"""A folder of iCalendar files, laid out and locked as Radicale does, so that it can serve them.

Workers and commands use the files directly. They need no running web app, and never load Radicale.
"""

import fcntl
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from agent.calendars.ical.collection import CACHE_FOLDER, Item, NotWritten
from agent.core.errors import InputError, Outage, Stale
from agent.core.files import read_text, write_text
from agent.text.catalog import reason

FORMAT = 1
FOLDER = "calendar"
MOVED_PREFIX = "calendar-moved-"
USER, NAME = "owner", "morrow"
_SERVICE = "The built-in calendar"
_PROPERTIES = {"tag": "VCALENDAR", "D:displayname": "Morrow", "C:supported-calendar-component-set": "VEVENT"}


def check_format(home: Path) -> None:
    """Raises InputError if this Morrow cannot read the home's calendar."""
    file = home / FOLDER / "format"
    if file.exists() and (found := read_text(file, 100).strip()) != str(FORMAT):
        raise InputError(f"{file.parent} has format {found}, and this Morrow reads format {FORMAT}. Upgrade Morrow.")


class FolderCollection:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._root = home / FOLDER
        self._folder = self._root / "collection-root" / USER / NAME
        self._in_use = home / CACHE_FOLDER / "built-in"
        self._was_opened = False

    def prepare(self) -> None:
        """Make the calendar on first use. One that has vanished since must not pass for an empty one."""
        check_format(self._home)
        if not (self._folder / ".Radicale.props").exists():
            if self._was_opened and not self._in_use.exists() and any(self._home.glob(f"{MOVED_PREFIX}*")):
                raise NotWritten(
                    _SERVICE, "its tasks have moved to another calendar", fix=reason("calendars.fix_moved")
                )
            if self._in_use.exists() and not self._folder.is_dir():
                fix = reason("calendars.fix_vanished", cache=str(self._in_use.parent))
                raise NotWritten(_SERVICE, f"{self._folder} has vanished", fix=fix)
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_text(self._root / "format", f"{FORMAT}\n")
            write_text(self._folder / ".Radicale.props", json.dumps(_PROPERTIES))
        if not self._in_use.exists():
            self._in_use.parent.mkdir(mode=0o700, exist_ok=True)
            self._in_use.touch()
        self._was_opened = True

    def version(self) -> str:
        with self._locked():
            return str(self._folder.stat().st_mtime_ns)

    def etags(self, known_version: str) -> tuple[str, dict[str, str] | None]:
        """Always listed, since the folder's time misses a file that was edited in place."""
        with self._locked():
            return str(self._folder.stat().st_mtime_ns), self._list()

    def fetch(self, names: Sequence[str]) -> list[Item]:
        with self._locked():
            return self._read(names)

    def put(self, name: str, text: str, etag: str | None) -> None:
        path, draft = self._folder / name, self._root / ".draft"
        with self._locked(fcntl.LOCK_EX):
            if etag != (_etag(path.stat()) if path.exists() else None):
                raise Stale("the event has changed")
            write_text(draft, text)  # outside the folder, so that a write which fails leaves the version as it was
            draft.replace(path)
            self._flush()

    def delete(self, name: str) -> None:
        with self._locked(fcntl.LOCK_EX):
            (self._folder / name).unlink(missing_ok=True)
            self._flush()

    @contextmanager
    def moving_out(self, folder: str) -> Iterator[list[Item]]:
        """Yields every file, with all other use locked out. If the block succeeds, the calendar goes to `folder`."""
        with (self._home / ".calendar-move.lock").open("a") as one_mover:
            fcntl.flock(one_mover, fcntl.LOCK_EX)
            if not self._folder.is_dir():
                yield []
                return
            with self._locked(fcntl.LOCK_EX):
                yield self._read(list(self._list()))
                self._in_use.unlink()
                self._root.rename(self._home / folder)

    def _list(self) -> dict[str, str]:
        with os.scandir(self._folder) as entries:
            files = (each for each in entries if each.is_file() and each.name[0] != "." and each.name[-1] != "~")
            return {each.name: _etag(each.stat()) for each in files}

    def _read(self, names: Sequence[str]) -> list[Item]:
        items = []
        for name in names:
            with suppress(FileNotFoundError), (self._folder / name).open("rb") as file:
                items.append(Item(name, _etag(os.fstat(file.fileno())), file.read().decode(errors="replace")))
        return items

    @contextmanager
    def _locked(self, mode: int = fcntl.LOCK_SH) -> Iterator[None]:
        try:
            self.prepare()
            with (self._root / ".Radicale.lock").open("a") as lock:
                fcntl.flock(lock, mode)
                yield
        except OSError as error:
            raise Outage(_SERVICE, f"{self._root} cannot be used: {error.strerror}") from None

    def _flush(self) -> None:
        descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _etag(stat: os.stat_result) -> str:
    return f"{stat.st_ino}-{stat.st_mtime_ns}-{stat.st_size}"
