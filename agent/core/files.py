"""Read the files that people edit, and write files so that a crash leaves the old one or the new one."""

import os
import tempfile
from pathlib import Path

from agent.core.errors import InputError
from agent.text.catalog import reason


def read_text(path: Path, limit: int) -> str:
    """UTF-8, with or without a byte-order mark, with any line ending."""
    try:
        if path.stat().st_size > limit:
            raise InputError(reason("files.too_large", path=str(path), limit=limit))
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(reason("files.not_utf8", path=str(path))) from None
    except OSError as error:
        raise InputError(reason("files.unreadable", path=str(path), cause=str(error.strerror))) from None


def write_text(path: Path, text: str, mode: int = 0o600) -> None:
    write_bytes(path, text.encode(errors="replace"), mode)


def write_bytes(path: Path, content: bytes, mode: int = 0o600) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
