"""Workspaces: one folder of files for each thread, or for each run that has none.

Format 1 is `workspaces/NAME/files/`. Beside it, an empty file `exposed` says that it holds outside text, and
`received/` has an empty file, named by its SHA-256, for each attachment that came in a message.
"""

import hashlib
import os
import stat
import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from agent.core.attachments import safe_name
from agent.core.errors import InputError
from agent.core.run import Run, stable_key
from agent.workspace.usage import DEEPEST, walk

FORMAT = 1


@dataclass(frozen=True)
class FileInfo:
    path: str
    size: int
    modified_ns: int


class Workspace:
    """Code may have left anything here, so no link is followed and only regular files are opened."""

    def __init__(self, root: Path, most_bytes: int, most_files: int) -> None:
        self.root = root
        self.folder = root / "files"
        self._most_bytes = most_bytes
        self._most_files = most_files

    @property
    def is_exposed(self) -> bool:
        return (self.root / "exposed").exists()

    def mark_exposed(self) -> None:
        self._create()
        (self.root / "exposed").touch()

    def lock(self) -> FileLock:
        """Hold it for a whole job: the children of a run share their workspace."""
        self._create()
        return FileLock(self.root / "lock")

    def files(self) -> list[FileInfo]:
        found = (
            FileInfo(os.fsencode(path.relative_to(self.folder)).decode(errors="replace"), it.st_size, it.st_mtime_ns)
            for path, it, _ in walk(self.folder)
            if stat.S_ISREG(it.st_mode)
        )
        return sorted(found, key=lambda file: file.path)

    def has(self, path: str) -> bool:
        return str(PurePosixPath(path.strip())) in {file.path for file in self.files()}

    def read(self, path: str) -> bytes:
        with self._parent_of(path) as (parent, name):
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
            with ExitStack() as stack:
                stack.callback(os.close, descriptor)
                status = os.fstat(descriptor)
                if not stat.S_ISREG(status.st_mode) or status.st_nlink != 1:
                    raise InputError(f"{path} is not a regular file.")
                return stack.enter_context(open(descriptor, "rb", closefd=False)).read(self._most_bytes + 1)

    def write(self, path: str, content: bytes, *, exposed: bool) -> None:
        """The old file or the new one survives a crash."""
        others = [file for file in self.files() if file.path != path]
        if len(others) >= self._most_files or sum(file.size for file in others) + len(content) > self._most_bytes:
            limit = f"{self._most_bytes // 2**20} MiB and {self._most_files:,} files"
            raise InputError(f"{path} does not fit: a workspace holds {limit}. Delete some files first.")
        self._create()
        if exposed:  # before the text is there
            self.mark_exposed()
        draft = self.root / f"draft-{os.getpid()}-{threading.get_ident()}"
        with self._parent_of(path, create=True) as (parent, name):
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, name, dst_dir_fd=parent)

    def add_attachment(self, name: str, content: bytes) -> str:
        """Returns its path. It replaces no other file, and saving the same attachment again changes nothing."""
        wanted, taken = PurePosixPath(safe_name(name)), {file.path for file in self.files()}
        for number in count(1):
            path = wanted.name if number == 1 else f"{wanted.stem}-{number}{wanted.suffix}"
            if not os.path.lexists(self.folder / path):
                self.write(path, content, exposed=True)
                break
            if path in taken and self.read(path) == content:
                break
        (self.root / "received").mkdir(exist_ok=True)
        self._receipt(content).touch()
        return path

    def was_received(self, content: bytes) -> bool:
        """Whether these bytes came in a message, and so were not written by a run."""
        return self._receipt(content).exists()

    def delete(self, path: str) -> None:
        with self._parent_of(path) as (parent, name):
            os.unlink(name, dir_fd=parent)

    def prune(self, before: datetime) -> None:
        """Delete the files that were last changed before then. With no file left, the outside text is gone too."""
        with suppress(Timeout), FileLock(self.root / "lock", timeout=0):  # one with a running job waits an hour
            for path, status, _ in list(walk(self.folder)):
                if not stat.S_ISDIR(status.st_mode) and status.st_mtime < before.timestamp():
                    path.unlink()
            if not self.files() and self.root.stat().st_mtime < before.timestamp():
                remove_all([self.root])

    def _receipt(self, content: bytes) -> Path:
        return self.root / "received" / hashlib.sha256(content).hexdigest()

    def _create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(exist_ok=True)
        os.utime(self.root)  # so that it is not pruned while it is being filled
        if not (stamp := self.root.with_name("format")).exists():
            stamp.write_text(f"{FORMAT}\n")

    @contextmanager
    def _parent_of(self, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        """The descriptor of the folder that holds `path`, opened one part at a time, and the file's name in it."""
        parts = PurePosixPath(path.strip()).parts
        if not 0 < len(parts) <= DEEPEST or ".." in parts or parts[0].startswith("/"):
            raise InputError(
                f"{path[:200]!r} is not a path inside the workspace. Write it as report.xlsx or out/a.png."
            )
        with ExitStack() as stack:
            try:
                stack.callback(os.close, parent := os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY))
                for part in parts[:-1]:
                    if create:
                        with suppress(FileExistsError):
                            os.mkdir(part, dir_fd=parent)
                    parent = os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
                    stack.callback(os.close, parent)
                yield parent, parts[-1]
            except FileNotFoundError:
                raise InputError(f"There is no file {path[:200]} in the workspace.") from None
            except (OSError, ValueError) as error:
                cause = error.strerror if isinstance(error, OSError) else "its name is not valid"
                raise InputError(f"{path[:200]} cannot be opened: {cause}.") from None


class Workspaces:
    def __init__(self, root: Path, most_bytes: int, most_files: int) -> None:
        self._root = root
        self._limits = most_bytes, most_files

    def of(self, run: Run) -> Workspace:
        """Nothing is created until something is written."""
        with suppress(FileNotFoundError):
            if (stored := (self._root / "format").read_text().strip()).isdecimal() and int(stored) > FORMAT:
                raise InputError(f"{self._root} was written by a newer Morrow (format {stored}). Upgrade Morrow.")
        return Workspace(self._root / stable_key(run.thread.key if run.thread else run.root), *self._limits)

    def prune(self, before: datetime) -> None:
        for root in filter(Path.is_dir, self._root.glob("*")):
            Workspace(root, *self._limits).prune(before)


def remove_all(paths: Iterable[Path]) -> None:
    """Not shutil.rmtree, which fails on folders that a job has locked or nested a thousand deep."""
    names = b"\0".join(map(os.fsencode, paths))
    for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]) if names else ():
        subprocess.run(["xargs", "-0", *command], input=names, check=False, capture_output=True)
