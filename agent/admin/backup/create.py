"""Write a backup while Morrow goes on working."""

import os
import shutil
import stat
import sys
import tempfile
import zipfile
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import IO

from agent.admin.backup.archive import (
    DATABASES,
    FILES,
    FOLDERS,
    LEDGER,
    PLAIN_FILES,
    SECRET_FILES,
    ArchiveWriter,
    Manifest,
    is_member_name,
)
from agent.admin.backup.inline_secrets import remove_secrets
from agent.admin.backup.losses import losses
from agent.admin.settings_files import read_document
from agent.core.clock import system_clock
from agent.core.database import copy_database
from agent.core.errors import InputError
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.knowledge.folders import PRIVATE, locked, real
from agent.runtime.private_redis import borrow_redis
from agent.store.snapshot import WholeStore

REDIS_SECONDS = 120
_NAMED = 20


@dataclass
class _Packed:
    manifest: Manifest
    lost: list[str]  # why the archive is incomplete
    left_out: list[str] = field(default_factory=list)


def back_up(settings: Settings, file: str, *, secrets: bool) -> list[str]:
    """Returns what to tell the user. If a store is lost, it saves the rest under another name and raises InputError."""
    target = None if file == "-" else _check_target(real(Path(file).expanduser()), settings.home)
    if target is None and sys.stdout.isatty():
        raise InputError("An archive is not for a terminal. Add > FILE, and under Compose use `docker compose run -T`.")
    with tempfile.TemporaryDirectory(dir=target.parent if target else settings.home, prefix=".backup-") as scratch:
        draft = Path(scratch, "draft")
        draft.touch(0o600)
        with draft.open("r+b") as output:
            packed = _pack(settings, output, Path(scratch), secrets)
            output.flush()
            os.fsync(output.fileno())
            if target:
                target = target.with_suffix(".incomplete.zip") if packed.lost else target
                draft.replace(target)
            else:
                output.seek(0)
                shutil.copyfileobj(output, sys.stdout.buffer)
                sys.stdout.buffer.flush()
    place = target or "standard output"
    if packed.lost:
        raise InputError("\n".join([f"The backup is incomplete, and what is left went to {place}.", *packed.lost]))
    about = "It holds your secrets: keep it private." if secrets else "Secrets are left out; --secrets includes them."
    lines = [f"Wrote {len(packed.manifest.files):,} files to {place}. {about}"]
    if left_out := packed.left_out:
        lines.append(f"Left out {len(left_out):,} that are links to elsewhere, not plain files, or oddly named:")
    return lines + [f"  {name}" for name in left_out[:_NAMED]]


def _check_target(target: Path, home: Path) -> Path:
    if any(target.is_relative_to(real(home / name)) for name in (*FOLDERS, *FILES, "redis")):
        raise InputError(f"{target} is among the things to back up. Choose a place outside them.")
    if target.is_dir():
        raise InputError(f"{target} is a folder. Name a file in it, such as {target / 'morrow.zip'}.")
    if target.exists() and not (target.is_file() and (target.stat().st_size == 0 or zipfile.is_zipfile(target))):
        raise InputError(f"{target} exists and is not an archive, so it was left as it is. Choose another name.")
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return target


def _pack(settings: Settings, output: IO[bytes], scratch: Path, secrets: bool) -> _Packed:
    home = settings.home
    StateFile(home).read()  # a damaged one would make an archive that cannot be restored
    with zipfile.ZipFile(output, "w") as archive:
        writer = ArchiveWriter(archive, Manifest(created=system_clock()))
        # The ledger first: whatever it calls done is then in the stores that follow.
        with borrow_redis(settings):
            ledger = WholeStore(settings.redis_url, system_clock, REDIS_SECONDS).dump()
        writer.add(LEDGER, BytesIO(ledger.model_dump_json().encode()))
        packed = _Packed(writer.manifest, losses(settings, ledger))
        for name in DATABASES:
            try:
                _add_database(writer, home / name, scratch / name)
            except InputError as error:
                packed.lost += [] if any(name in line for line in packed.lost) else [str(error)]
        for name in (*PLAIN_FILES, *(("morrow.toml", *SECRET_FILES) if secrets else ())):
            _add(writer, name, home / name)
        if not secrets and (home / "morrow.toml").exists():
            text, writer.manifest.withheld = remove_secrets(read_document(home / "morrow.toml"), Redactor(settings))
            writer.add("morrow.toml", BytesIO(text.encode()))
        for folder in FOLDERS:
            if folder == "workspaces":
                packed.left_out += _add_workspaces(writer, home / folder)
                continue
            # The lock is so that an append and its receipt are both in, or neither.
            with locked(home / folder, "notes") if folder == "vault" and (home / folder).exists() else nullcontext():
                packed.left_out += _add_folder(writer, home, folder)
        writer.finish()
    return packed


def _add_database(writer: ArchiveWriter, source: Path, copy: Path) -> None:
    if source.exists():
        copy_database(source, copy)
        _add(writer, source.name, copy)


def _add_workspaces(writer: ArchiveWriter, root: Path) -> list[str]:
    """Code may be running there, so no link is followed and no pipe opened. Returns what cannot be stored."""
    left_out = []
    for parent, _, files, descriptor in os.fwalk(root) if root.is_dir() else ():
        for file in sorted(files):
            name = Path(parent, file).relative_to(root.parent).as_posix()
            try:
                opened = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
            except OSError:
                left_out.append(name)
                continue
            with open(opened, "rb") as content:
                status = os.fstat(opened)
                if is_member_name(name) and stat.S_ISREG(status.st_mode):
                    writer.add(name, content, status)
                else:
                    left_out.append(name)
    return left_out


def _add_folder(writer: ArchiveWriter, home: Path, folder: str) -> list[str]:
    """A link to a file in the same folder is stored as a copy. Returns what cannot be stored."""
    left_out = []
    root = real(home / folder)
    for parent, folders, files in os.walk(root, onerror=_raise_unless_deleted):
        for path in sorted(Path(parent, name) for name in (*files, *folders)):
            name = f"{folder}/{path.relative_to(root).as_posix()}"
            is_lock = path.parent == root / PRIVATE and path.suffix == ".lock"
            if is_lock or ".Radicale.cache" in path.parts or (path.is_dir() and not path.is_symlink()):
                continue
            if is_member_name(name) and os.path.isfile(path) and real(path).is_relative_to(root):
                _add(writer, name, path)
            elif os.path.lexists(path):
                left_out.append(name)
    return left_out


def _add(writer: ArchiveWriter, name: str, path: Path) -> None:
    with suppress(FileNotFoundError), path.open("rb") as content:
        writer.add(name, content, os.fstat(content.fileno()))


def _raise_unless_deleted(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
