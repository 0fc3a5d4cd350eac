"""Tell what kind of file this is. Its first bytes count for more than its name, which senders often get wrong."""

import re
from pathlib import PurePosixPath
from typing import Literal

from agent.core.attachments import picture_type
from agent.core.channel import Attachment

Kind = Literal["text", "html", "calendar", "mail", "pdf", "picture", "office", "zip"]

_SIGNATURES: dict[Kind, bytes] = {
    "pdf": rb"\s*%PDF-",
    "picture": rb"....ftyp(?:hei[cxms]|hev[cx]|m[is]f1|avif)|II\*\0|MM\0\*|BM....\0\0\0\0",
    "office": rb"\xd0\xcf\x11\xe0|\{\\rtf",
    "zip": rb"PK(?:\x03\x04|\x05\x06)",  # so is a modern Office file, which its parser finds out
    "calendar": rb"(?:\xef\xbb\xbf)?\s*BEGIN:VCALENDAR",
    "html": rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|table)[\s>]",  # many a bank's .xls is this
}
_SUFFIXES: dict[Kind, str] = {
    "pdf": ".pdf",
    "picture": ".png .jpg .jpeg .gif .webp .heic .heif",
    "office": ".docx .xlsx .pptx",
    "zip": ".zip",
    "mail": ".eml",
    "html": ".html .htm",
}
_TYPES: dict[str, Kind] = {
    "application/pdf": "pdf",
    "message/rfc822": "mail",
    "message/global": "mail",
    "text/html": "html",
}


def kind_of(file: Attachment) -> Kind:
    if picture_type(file.content):
        return "picture"
    suffix = PurePosixPath(file.name).suffix.lower()
    by_bytes = (kind for kind, start in _SIGNATURES.items() if re.match(start, file.content[:1024], re.S))
    by_name = (kind for kind, suffixes in _SUFFIXES.items() if suffix in suffixes.split())
    if suffix in (".md", ".txt", ".py", ".js"):  # these may well start with markup that is meant to be read
        by_bytes = (kind for kind in by_bytes if kind != "html")
    return next(by_bytes, None) or next(by_name, None) or _TYPES.get(file.content_type, "text")
