"""Paths confined to a folder, a walk over its files, and its write lock."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from agent.core.errors import InputError, Outage
from agent.core.files import read_text
from agent.text.catalog import Reason, reason

PATH_LIMIT = 500
NAME_BYTES = 240
DEPTH_LIMIT = 20
LOCK_SECONDS = 60
PRIVATE = ".morrow"  # Locks and receipts. Hidden, so neither Obsidian nor a tool sees it.


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike Path.resolve, this does not raise on a loop of links.


def resolve_inside(root: Path, path: str) -> str:
    """The relative path that `path` really names, links followed."""
    shown = repr(path[:80])
    parts = [part for part in path.strip().replace("\\", "/").split("/") if part not in ("", ".")]
    if not parts or re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", path.strip()):
        raise InputError(f"{shown} is not the name of a file")
    if len(path) > PATH_LIMIT or len(parts) > DEPTH_LIMIT or any(len(part.encode()) > NAME_BYTES for part in parts):
        raise InputError(f"{shown} is too long for the name of a file")
    base, target = real(root), real(root.joinpath(*parts))
    if re.match(r"[/\\]|~/|[A-Za-z]:[/\\]", path.strip()) or ".." in parts or base not in target.parents:
        raise InputError(f"{shown} leads outside the folder {root.name}; give a path inside it, with no leading /")
    relative = target.relative_to(base)
    if any(part.startswith(".") for part in (*parts, *relative.parts)):
        raise InputError(f"{shown} is hidden, and hidden files and folders are off limits")
    return relative.as_posix()


def read_plain(path: Path, limit: int) -> str:
    text = read_text(path, limit)
    if "\0" in text:  # UTF-16 with no byte-order mark can pass for UTF-8.
        raise InputError(reason("files.not_utf8", path=str(path)))
    return text


def walk(folder: Path, skip: str = "", not_entered: Callable[[Path], None] = lambda path: None) -> Iterator[str]:
    """Relative paths of the visible files, without the top-level folder `skip`.

    `not_entered` is called with each folder that is a link, lies too deep or may not be listed.
    """

    def on_error(error: OSError) -> None:
        if isinstance(error, PermissionError):  # else it is gone, or no folder
            not_entered(Path(error.filename))

    for parent, folders, files in os.walk(folder, onerror=on_error):
        prefix = Path(parent).relative_to(folder).parts
        hidden = {name for name in folders if name.startswith(".") or (not prefix and name.casefold() == skip)}
        visible = sorted(set(folders) - hidden)
        folders[:] = [name for name in visible if len(prefix) < DEPTH_LIMIT and not Path(parent, name).is_symlink()]
        for name in sorted(set(visible) - set(folders)):
            not_entered(Path(parent, name))
        yield from ("/".join((*prefix, name)) for name in sorted(files) if not name.startswith("."))


def why_not_entered(root: Path, folder: Path) -> Reason:
    code = "knowledge.linked" if os.path.islink(folder) else "knowledge.not_listed"
    return reason(code, path=folder.relative_to(root).as_posix())


@contextmanager
def locked(root: Path, name: str) -> Iterator[None]:
    """One writer at a time, across processes. The system frees the lock of a process that dies."""
    (root / PRIVATE).mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(root / PRIVATE / f"{name}.lock", timeout=LOCK_SECONDS, poll_interval=0.005):
            yield
    except Timeout:
        raise Outage("vault", f"another process has been writing {name} for {LOCK_SECONDS} seconds") from None
