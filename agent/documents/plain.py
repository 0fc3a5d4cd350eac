"""Text, CSV and HTML. A CSV is given as it was saved, so no date, zero or separator is interpreted."""

import codecs

from agent.channels.mail.charsets import decode_file
from agent.core.channel import Attachment
from agent.core.errors import InputError
from agent.documents.document import Document, check_length
from agent.text.html import html_to_text

_WIDE = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_READABLE = "Word, Excel, PowerPoint, OpenDocument, PDF, text, CSV, HTML, .ics, .eml, zip and pictures"
_ASSUMED = (
    "The file is not UTF-8 and names no encoding, so it was read as Simplified Chinese (GB2312). "
    "If the text makes no sense, do not use it: ask for the file in UTF-8."
)


def read_text(file: Attachment) -> Document:
    try:
        text, is_assumed = decode_file(file.content, file.charset)
    except InputError:
        is_named_text = file.content_type.startswith("text/") or file.name.lower().endswith((".csv", ".tsv", ".txt"))
        if b"\0" in file.content[:4096] and not (is_named_text or file.content.startswith(_WIDE)):
            raise InputError(f"This kind of file cannot be read. Morrow reads {_READABLE}.") from None
        raise InputError(
            "The file's text is in an encoding that it does not name, or has NUL bytes in it. "
            "Save the file as UTF-8 (in Excel, as “CSV UTF-8”) and send it again."
        ) from None
    return Document(text=check_length(text), notes=(_ASSUMED,) if is_assumed else ())


def read_html(file: Attachment) -> Document:
    source = read_text(file)
    return Document(text=html_to_text(source.text), notes=source.notes)
