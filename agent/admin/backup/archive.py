"""The backup's format: a zip file whose manifest lists every other member with its checksum."""

import hashlib
import json
import os
import re
import shutil
import stat
import zipfile
import zlib
from pathlib import Path
from typing import IO, Annotated

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from agent.core.errors import InputError

FORMAT = 2
MANIFEST, LEDGER = "manifest.json", "ledger.json"
FOLDERS = ("vault", "skills", "workspaces", "attachments", "calendar", "ended-logins")
DATABASES = ("memory.db", "messages.db", "messengers.db", "hooks.db")  # SQLite
PLAIN_FILES = ("state.json", "calendar-keys.json")
SECRET_FILES = (".env", "google-token.json", "mcp-tokens.json")
FILES = (*PLAIN_FILES, *DATABASES, *SECRET_FILES, "morrow.toml")
# A restore only adds to these. What the home has in them says what is finished, signed or logged out, and
# an archive's refresh tokens have usually been spent.
MERGED = ("calendar", "calendar-keys.json", "ended-logins", "mcp-tokens.json")
MOST_FILES = 500_000
LARGEST_TOTAL = 20 * 1024**3  # bytes, unpacked
LARGEST_JSON = 512 * 1024**2  # the ledger and the manifest are read into memory
DEEPEST_PATH = 64
_CHUNK = 1 << 20
_CORRUPT_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    RuntimeError,
    ValueError,
    OverflowError,
)


class Member(BaseModel):
    sha256: str
    size: Annotated[int, Field(ge=0)]
    changed: Annotated[float, Field(ge=0, le=2**33)]  # seconds since 1970
    executable: bool = False


class Manifest(BaseModel):
    format: int = FORMAT
    created: AwareDatetime
    withheld: list[Annotated[tuple[str, ...], Field(min_length=1, max_length=8)]] = []  # from morrow.toml
    files: dict[str, Member] = {}


def is_member_name(name: str) -> bool:
    parts = name.split("/")
    if re.search(r"[\x00\ud800-\udfff]", name) or len(parts) > DEEPEST_PATH or {"", ".", ".."} & set(parts):
        return False
    return parts[0] in FOLDERS if len(parts) > 1 else name in (*FILES, LEDGER)


class ArchiveWriter:
    def __init__(self, archive: zipfile.ZipFile, manifest: Manifest) -> None:
        self._archive = archive
        self.manifest = manifest
        self._total = 0

    def add(self, name: str, content: IO[bytes], like: os.stat_result | None = None) -> None:
        info = zipfile.ZipInfo(name, self.manifest.created.timetuple()[:6])
        info.compress_type, info.external_attr = zipfile.ZIP_DEFLATED, (stat.S_IFREG | 0o600) << 16
        digest, size = hashlib.sha256(), 0
        with self._archive.open(info, "w", force_zip64=True) as member:
            while chunk := content.read(_CHUNK):
                member.write(chunk)
                digest.update(chunk)
                size += len(chunk)
                _check_size(name, size, self._total + size, len(self.manifest.files) + 1)
        self._total += size
        self.manifest.files[name] = Member(
            sha256=digest.hexdigest(),
            size=size,
            changed=min(max(like.st_mtime, 0), 2**33) if like else self.manifest.created.timestamp(),
            executable=bool(like and like.st_mode & stat.S_IXUSR),
        )

    def finish(self) -> None:
        self._archive.writestr(MANIFEST, self.manifest.model_dump_json(indent=1), zipfile.ZIP_DEFLATED)


def unpack(source: IO[bytes], folder: Path) -> Manifest:
    """Into an empty folder. Raises InputError unless every member is what the manifest says."""
    try:
        with zipfile.ZipFile(source) as archive:
            manifest = _read_manifest(archive)
            _check_members(archive, manifest, shutil.disk_usage(folder).free)
            for name, member in manifest.files.items():
                _extract(archive, name, member, folder / name)
    except _CORRUPT_ZIP_ERRORS:
        raise InputError("It is damaged, cut short, or not an archive from `morrow backup`.") from None
    return manifest


def _read_manifest(archive: zipfile.ZipFile) -> Manifest:
    if MANIFEST not in archive.namelist() or archive.getinfo(MANIFEST).file_size > LARGEST_JSON:
        raise InputError("It is not an archive from `morrow backup`: it has no manifest.")
    with archive.open(MANIFEST) as file:
        written = json.loads(file.read(LARGEST_JSON))
    version = written.get("format") if isinstance(written, dict) else None
    if isinstance(version, int) and version > FORMAT:  # before the rest, which a newer format may have changed
        raise InputError(f"It has format {version}, and this Morrow reads up to format {FORMAT}. Upgrade Morrow.")
    try:
        return Manifest.model_validate(written)
    except ValidationError:
        raise InputError("Its manifest is damaged.") from None


def _check_members(archive: zipfile.ZipFile, manifest: Manifest, free: int) -> None:
    total = 0
    members = [info for info in archive.infolist() if info.filename != MANIFEST and not info.is_dir()]
    for info in members:
        name, total = info.filename, total + info.file_size
        if not is_member_name(name):
            raise InputError(f"It holds {name[:200]!r}, which has no place in a home.")
        if stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG):
            raise InputError(f"It holds {name[:200]!r}, which is a link or a device.")
        if name not in manifest.files or manifest.files[name].size != info.file_size:
            raise InputError(f"It is damaged: {name[:200]!r} does not match the manifest.")
        _check_size(name, info.file_size, total, len(members))
    if missing := {LEDGER, *manifest.files} - {info.filename for info in members}:
        raise InputError(f"It is damaged: {min(missing)[:200]!r} is missing.")
    if total > free:
        raise InputError(f"It unpacks to {total:,} bytes, and the disk has {free:,} free.")


def _check_size(name: str, size: int, total: int, count: int) -> None:
    if total > LARGEST_TOTAL or count > MOST_FILES or (name == LEDGER and size > LARGEST_JSON):
        raise InputError(
            f"An archive holds at most {MOST_FILES:,} files and {LARGEST_TOTAL:,} bytes, "
            f"and a ledger of {LARGEST_JSON:,} bytes."
        )


def _extract(archive: zipfile.ZipFile, name: str, member: Member, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with archive.open(name) as content, target.open("xb") as file:
        while chunk := content.read(_CHUNK):
            digest.update(chunk)
            file.write(chunk)
    if digest.hexdigest() != member.sha256:
        raise InputError(f"It is damaged: {name[:200]!r} does not match its checksum.")
    target.chmod(0o700 if member.executable else 0o600)
    os.utime(target, (member.changed, member.changed))
