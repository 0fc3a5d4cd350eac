"""Write a backup while Morrow goes on working."""

import os
import shutil
import sys
import tempfile
import zipfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import IO

from agent.admin.backup.archive import FILES, FOLDERS, LEDGER, SECRET_FILES, ArchiveWriter, Manifest, is_member_name
from agent.admin.backup.inline_secrets import remove_secrets
from agent.admin.settings_files import read_document
from agent.core.clock import system_clock
from agent.core.errors import InputError
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.knowledge.folders import PRIVATE, locked, real
from agent.knowledge.memory import Memory
from agent.runtime.private_redis import borrow_redis
from agent.store.snapshot import WholeStore

REDIS_SECONDS = 120
_NAMED = 20


def back_up(settings: Settings, file: str, *, secrets: bool) -> list[str]:
    """Returns what to tell the user."""
    target = None if file == "-" else _check_target(real(Path(file).expanduser()), settings.home)
    if target is None and sys.stdout.isatty():
        raise InputError("An archive is not for a terminal. Add > FILE, and under Compose use `docker compose run -T`.")
    with tempfile.TemporaryDirectory(dir=target.parent if target else settings.home, prefix=".backup-") as scratch:
        draft = Path(scratch, "draft")
        draft.touch(0o600)
        with draft.open("r+b") as output:
            manifest, left_out = _pack(settings, output, Path(scratch), secrets)
            output.flush()
            os.fsync(output.fileno())
            if target:
                draft.replace(target)
            else:
                output.seek(0)
                shutil.copyfileobj(output, sys.stdout.buffer)
                sys.stdout.buffer.flush()
    about = "It holds your secrets: keep it private." if secrets else "Secrets are left out; --secrets includes them."
    lines = [f"Wrote {len(manifest.files):,} files to {target or 'standard output'}. {about}"]
    if left_out:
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


def _pack(settings: Settings, output: IO[bytes], scratch: Path, secrets: bool) -> tuple[Manifest, list[str]]:
    home = settings.home
    StateFile(home).read()  # a damaged one would make an archive that cannot be restored
    with zipfile.ZipFile(output, "w") as archive:
        writer = ArchiveWriter(archive, Manifest(created=system_clock()))
        # The ledger first: whatever it calls done is then in the memory and the vault that follow.
        with borrow_redis(settings):
            ledger = WholeStore(settings.redis_url, system_clock, REDIS_SECONDS).dump()
        writer.add(LEDGER, BytesIO(ledger.model_dump_json().encode()))
        if (home / "memory.db").exists():
            Memory(home / "memory.db").copy_to(scratch / "memory.db")
            _add(writer, "memory.db", scratch / "memory.db")
        for name in ("state.json", *(("morrow.toml", *SECRET_FILES) if secrets else ())):
            _add(writer, name, home / name)
        if not secrets and (home / "morrow.toml").exists():
            text, writer.manifest.withheld = remove_secrets(read_document(home / "morrow.toml"), Redactor(settings))
            writer.add("morrow.toml", BytesIO(text.encode()))
        left_out = _add_folder(writer, home, "skills")
        with locked(home / "vault", "notes"):  # so that an append and its receipt are both in, or neither
            left_out += _add_folder(writer, home, "vault")
        writer.finish()
    return writer.manifest, left_out


def _add_folder(writer: ArchiveWriter, home: Path, folder: str) -> list[str]:
    """A link to a file in the same folder is stored as a copy. Returns what cannot be stored."""
    left_out = []
    root = real(home / folder)
    for parent, folders, files in os.walk(root, onerror=_raise_unless_deleted):
        for path in sorted(Path(parent, name) for name in (*files, *folders)):
            name = f"{folder}/{path.relative_to(root).as_posix()}"
            is_lock = path.parent == root / PRIVATE and path.suffix == ".lock"
            if is_lock or (path.is_dir() and not path.is_symlink()):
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
