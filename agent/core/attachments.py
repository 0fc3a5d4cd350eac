"""What holds for the files of a message on every channel: their names, their types and how many there may be."""

import mimetypes
import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath

from agent.core.channel import Attachment
from agent.core.errors import InputError
from agent.text.catalog import reason

MOST_FILES = 10
MOST_BYTES = 18 * 2**20  # in base64 they still fit the 25 MiB that most mail servers take

_LONGEST_NAME = 200  # bytes; file systems take 255
_UNSAFE = re.compile(r"""[/\\:*?"'`$<>|;&]""")
_PICTURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_OFFICE = "application/vnd.openxmlformats-officedocument"
# Python knows these only where the system has a table of its own.
_TYPES = {
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".ics": "text/calendar",
    ".md": "text/markdown",
}


def safe_name(name: str) -> str:
    """A sender's file name with no folder, nothing hidden and nothing that a shell or a command line would obey."""
    last = unicodedata.normalize("NFC", re.split(r"[/\\]", name)[-1][-1000:])
    visible = "".join(each for each in last if unicodedata.category(each) not in ("Zl", "Zp") and _is_visible(each))
    path = PurePosixPath(_UNSAFE.sub("_", visible).lstrip(".- ").rstrip(". ") or "unnamed")
    suffix = path.suffix if len(path.suffix) <= 12 else ""
    stem = path.name.removesuffix(suffix).encode()[: _LONGEST_NAME - len(suffix.encode())]
    return stem.decode(errors="ignore") + suffix


def picture_type(content: bytes) -> str | None:
    """The type of a picture that every browser, chat app and model can show."""
    return next((name for name, start in _PICTURES.items() if re.match(start, content, re.S)), None)


def as_attachment(name: str, content: bytes) -> Attachment:
    """Only its bytes make a file a picture, since a picture is shown without being asked for."""
    name = safe_name(name)
    guessed, packing = mimetypes.guess_type(name)
    by_name = _TYPES.get(PurePosixPath(name).suffix.lower(), None if packing or guessed in _PICTURES else guessed)
    return Attachment(name, picture_type(content) or by_name or "application/octet-stream", content)


def check_limits(attachments: Sequence[Attachment]) -> None:
    if len(attachments) > MOST_FILES:
        raise InputError(reason("attachments.too_many", limit=MOST_FILES))
    if sum(len(each.content) for each in attachments) > MOST_BYTES:
        raise InputError(reason("attachments.too_large", limit=MOST_BYTES // 2**20))


def _is_visible(character: str) -> bool:
    return unicodedata.category(character)[0] != "C"
