"""Files that hold other files: zip archives and saved mail. Small members are read at once, and any by its name."""

import io
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from agent.core.channel import Attachment
from agent.core.errors import InputError
from agent.documents.document import MOST_PICTURES, Document, check_size, first_few

MOST_MEMBERS = 5000
_READ_AT_ONCE = 20  # members
_BYTES_AT_ONCE = 10 * 2**20
_TEXT_AT_ONCE = 100_000
_ENCRYPTED, _NAMED_IN_UTF8 = 0x1, 0x800

Parse = Callable[[Attachment, str], Document]


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], Attachment]


def read_zip(content: bytes, part: str, parse: Parse) -> Document:
    archive = zipfile.ZipFile(io.BytesIO(content))
    entries = [each for each in archive.infolist() if not (each.is_dir() or _is_litter(each.filename))]
    if len(entries) > MOST_MEMBERS:
        raise InputError(f"The archive holds more than {MOST_MEMBERS:,} files.")

    def unpack(entry: zipfile.ZipInfo) -> Attachment:
        if entry.flag_bits & _ENCRYPTED:
            raise InputError("It is encrypted. Only a copy that opens without a password can be read.")
        check_size(entry.file_size)
        try:
            with archive.open(entry) as file:
                return Attachment(_name(entry), "", file.read(entry.file_size))
        except Exception:  # each way of packing fails in its own way
            raise InputError("It is damaged, or packed in a way that cannot be read.") from None

    members = [_Member(_name(each), each.file_size, partial(unpack, each)) for each in entries]
    listing = "\n".join(f"{each.name} ({each.size:,} bytes)" for each in members) or "(The archive is empty.)"
    return _read(listing, members, part, parse)


def read_mail(content: bytes, part: str, parse: Parse) -> Document:
    from agent.channels.mail.parse import parse_mail

    mail = parse_mail(content)
    names = [each.name for each in mail.attachments]
    names = [f"{number}-{name}" if names.count(name) > 1 or not name else name for number, name in enumerate(names, 1)]
    members = [
        _Member(name, len(each.content), partial(lambda file: file, each))
        for name, each in zip(names, mail.attachments, strict=True)
    ]
    fields = {
        "From": mail.sender,
        "To": ", ".join(mail.to),
        "Cc": ", ".join(mail.cc),
        "Date": mail.header("date"),
        "Subject": mail.subject,
        "Attachments": ", ".join(names),
    }
    head = "".join(f"{name}: {value}\n" for name, value in fields.items() if value)
    return _read(f"{head}\n{mail.text}", members, part, parse)


def _read(opening: str, members: Sequence[_Member], part: str, parse: Parse) -> Document:
    if part:
        for member in members:
            if part == member.name or part.startswith(f"{member.name}/"):
                return parse(member.open(), part[len(member.name) + 1 :])
        raise InputError(f"It holds no such file. It holds: {first_few([each.name for each in members]) or 'none'}.")
    texts, notes, unread = [opening], [], []
    pictures: list[str] = []
    bytes_left, text_left = _BYTES_AT_ONCE, _TEXT_AT_ONCE
    for number, member in enumerate(members):
        if number >= _READ_AT_ONCE or member.size > bytes_left:
            unread.append(member.name)
            continue
        bytes_left -= member.size
        try:
            inner = parse(member.open(), "")
        except InputError as error:
            notes.append(f"{member.name}: {error}")
            continue
        if len(inner.text) > text_left or len(pictures) + len(inner.pictures) > MOST_PICTURES:
            unread.append(member.name)
            continue
        text_left -= len(inner.text)
        shown = "".join(f" [picture {len(pictures) + each + 1}]" for each in range(len(inner.pictures)))
        texts.append(f"[File {member.name}]{shown}\n{inner.text}".strip())
        notes += [f"{member.name}: {note.replace('part=', f'part={member.name}/')}" for note in inner.notes]
        pictures += inner.pictures
    if unread:
        notes.append(f"Not read yet: {first_few(unread)}. Name one in part, and its pages as in a.pdf/2-5.")
    return Document(text="\n\n".join(texts), notes=tuple(notes), pictures=tuple(pictures))


def _is_litter(name: str) -> bool:
    return name.startswith("__MACOSX/") or name.endswith((".DS_Store", "Thumbs.db"))


def _name(entry: zipfile.ZipInfo) -> str:
    """A Mac and Chinese Windows write names in their own encoding and do not say so, as mail programs do."""
    from agent.channels.mail.charsets import decode_unlabelled

    if not entry.flag_bits & _NAMED_IN_UTF8:
        with suppress(UnicodeEncodeError):
            return decode_unlabelled(entry.filename.encode("cp437"))
    return entry.filename
