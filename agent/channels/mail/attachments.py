"""An attachment as a model can read it: text, or an image."""

import io
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import imagesize  # type: ignore[import-untyped]

from agent.channels.mail.charsets import decode_file, decode_text
from agent.channels.mail.parse import MAX_TEXT, Attachment, is_mail, parse_mail
from agent.core.errors import InputError
from agent.text.html import html_to_text
from agent.text.pdf import pdf_pages

MAX_IMAGE_BYTES = 5 * 2**20 * 3 // 4  # Claude takes 5 MiB of base64.
MAX_IMAGE_SIDE = 8000

_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_TEXT_TYPES = ("text/", "message/", "application/json", "application/xml", "application/ics")
_TEXT_SUFFIXES = (".txt", ".md", ".csv", ".tsv", ".log", ".json", ".xml", ".yaml", ".yml", ".toml", ".ics", ".vcf")


@dataclass(frozen=True)
class Image:
    media_type: str
    content: bytes = field(repr=False)


def read_attachment(attachment: Attachment) -> str | Image:
    content, suffix = attachment.content, PurePosixPath(attachment.name).suffix.lower()
    for media_type, magic in _IMAGES.items():
        if re.match(magic, content, re.S):
            return _image(media_type, content)
    if content.startswith(b"%PDF-") or attachment.content_type == "application/pdf" or suffix == ".pdf":
        return _pdf_text(content)
    if is_mail(attachment):
        return _mail_text(content)
    if attachment.content_type == "text/html" or suffix in (".html", ".htm"):
        return _within_limit(html_to_text(decode_file(content, attachment.charset)))
    if attachment.content_type.startswith(_TEXT_TYPES) or suffix in _TEXT_SUFFIXES:
        return _within_limit(decode_file(content, attachment.charset))
    raise InputError(
        f"This attachment ({attachment.content_type}) cannot be read. "
        "Morrow reads text, HTML, mail, PDF, and PNG, JPEG, GIF and WebP images."
    )


def _within_limit(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise InputError(f"The attachment's text is longer than {MAX_TEXT:,} characters.")
    return text


def _image(media_type: str, content: bytes) -> Image:
    if len(content) > MAX_IMAGE_BYTES:
        raise InputError(f"The image is larger than {MAX_IMAGE_BYTES / 2**20} MiB. Send a smaller one.")
    if max(imagesize.get(io.BytesIO(content))) > MAX_IMAGE_SIDE:
        raise InputError(f"The image is more than {MAX_IMAGE_SIDE:,} pixels wide or high. Send a smaller one.")
    return Image(media_type, content)


def _mail_text(content: bytes) -> str:
    mail = parse_mail(content)
    fields = {
        "From": mail.sender,
        "To": ", ".join(mail.to),
        "Date": mail.header("date"),
        "Subject": mail.subject,
        "Attachments": ", ".join(attachment.name for attachment in mail.attachments),
    }
    return "".join(f"{name}: {value}\n" for name, value in fields.items() if value) + "\n" + mail.text


def _pdf_text(content: bytes) -> str:
    return _within_limit(decode_text("\n\n".join(pdf_pages(content)).strip(), None))
