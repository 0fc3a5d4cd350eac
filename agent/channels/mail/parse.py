"""From the bytes of a message to a Mail."""

import email
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from email.message import Message
from email.parser import BytesHeaderParser
from email.utils import getaddresses
from typing import Any, cast

from imap_tools.message import MailAttachment

from agent.channels.mail.charsets import decode_text, decode_unlabelled, decode_words
from agent.channels.mail.quotes import FORWARD_LINE, cut_quotes
from agent.core.channel import Attachment
from agent.core.errors import InputError
from agent.text.html import html_to_text
from agent.text.strings import one_line

MAX_BYTES = 40 * 2**20  # Gmail stops at 35 MiB.
MAX_LINES = 1_000_000
MAX_PARTS = 1000
MAX_NESTING = 30
MAX_HEAD = 512 * 2**10  # All the headers of a mail and its parts.
MAX_HEADER = 64 * 2**10
MAX_CONTENT_HEADER = 4096  # The library splits their parameters in quadratic time.
MAX_TEXT = 2_000_000
LONGEST_SUBJECT = 1000
LONGEST_STUB = 1000

_MESSAGE_ID = re.compile(r"<[^<>\s]+>")
_URL = re.compile(r"https?://\S+")
_WORDS = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")  # Chinese and Japanese by the character
_STUB_WORDS = re.compile("html|browser|浏览器|网页", re.I)


@dataclass(frozen=True)
class Mail:
    subject: str = ""
    sender: str = ""  # Empty unless there is exactly one From address.
    sender_name: str = ""  # Whatever the sender chose: it proves nothing.
    to: tuple[str, ...] = ()
    cc: tuple[str, ...] = ()
    message_id: str = ""
    references: tuple[str, ...] = ()  # Oldest first; the mail that this one answers is last.
    headers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # Lower-case names; values topmost first.
    header_order: tuple[str, ...] = ()  # The same names, topmost first, with repeats.
    text: str = ""
    new_text: str = ""
    quoted: str = ""
    forwarded: bool = False
    inline_quotes: bool = False
    attachments: tuple[Attachment, ...] = ()

    def header(self, name: str) -> str:
        """The topmost value, or nothing."""
        return next(iter(self.headers.get(name.lower(), ())), "")


def parse_mail(content: bytes) -> Mail:
    if len(content) > MAX_BYTES:
        raise InputError(f"The mail is larger than {MAX_BYTES // 2**20} MiB.")
    if content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n") > MAX_LINES:
        raise InputError(f"The mail has more than {MAX_LINES:,} lines.")
    head = parse_headers(content)
    try:
        message = email.message_from_bytes(_trimmed(content), _Part)
        body, enclosed, attachments = _text(message), _enclosed(message), tuple(_attachments(message))
    except InputError:
        raise
    except Exception as error:  # The library's failures on broken mail have no common type.
        raise InputError(f"The mail's structure or encoding is broken ({type(error).__name__}).") from None
    if not head.headers:
        raise InputError("This is not a mail: it has no headers.")
    if len(body) + len(enclosed) > MAX_TEXT:
        raise InputError(f"The mail's text is longer than {MAX_TEXT:,} characters.")
    cut = cut_quotes(body, head.subject)
    return replace(
        head,
        text=(body + enclosed).strip(),
        new_text=(cut.new_text + enclosed).strip(),
        quoted=cut.quoted,
        forwarded=cut.forwarded or any(map(is_mail, attachments)),
        inline_quotes=cut.inline_quotes or bool(enclosed),
        attachments=attachments,
    )


def parse_headers(content: bytes) -> Mail:
    """Who a mail is from and what it answers, with no body. Never raises."""
    head = re.split(rb"\n\r?\n", _trimmed(content[:MAX_HEAD]), maxsplit=1)[0]
    found: dict[str, list[str]] = {}
    items = list(BytesHeaderParser().parsebytes(head).raw_items())
    for name, value in items:
        text = decode_unlabelled(value.encode(errors="surrogateescape"))
        found.setdefault(name.lower(), []).append(re.sub("[\r\n]", "", text).strip())
    mail = Mail(headers={name: tuple(values) for name, values in found.items()})
    senders = _addresses(mail.header("from")) if len(found.get("from", ())) == 1 else ()
    parents = _MESSAGE_ID.findall(mail.header("in-reply-to"))[:1]
    earlier = [name for name in _MESSAGE_ID.findall(mail.header("references")) if name not in parents]
    return replace(
        mail,
        header_order=tuple(name.lower() for name, _ in items),
        subject=one_line(decode_words(mail.header("subject")[:MAX_HEADER]), LONGEST_SUBJECT),
        sender=senders[0] if len(senders) == 1 else "",
        sender_name=one_line(decode_words(mail.header("from")[:MAX_HEADER].rpartition("<")[0])).strip('"'),
        to=_addresses(", ".join(found.get("to", ()))),
        cc=_addresses(", ".join(found.get("cc", ()))),
        message_id=next(iter(_MESSAGE_ID.findall(mail.header("message-id"))), ""),
        references=tuple(dict.fromkeys(earlier + parents)),
    )


def is_mail(attachment: Attachment) -> bool:
    return attachment.content_type in ("message/rfc822", "message/global") or attachment.name.lower().endswith(".eml")


@dataclass
class _Totals:
    parts: int = 0
    head: int = 0


class _Part(Message):
    """Refuses while the library is still parsing, before a limit's worth of work becomes more."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.nesting = 0
        self.totals = _Totals()

    def attach(self, payload: Any) -> None:
        payload.nesting, payload.totals = self.nesting + 1, self.totals
        self.totals.parts += 1
        if payload.nesting > MAX_NESTING:
            raise InputError(f"The mail's parts are nested more than {MAX_NESTING} deep.")
        if self.totals.parts > MAX_PARTS:
            raise InputError(f"The mail has more than {MAX_PARTS:,} parts.")
        super().attach(payload)

    def set_raw(self, name: str, value: str) -> None:
        limit = MAX_CONTENT_HEADER if name.lower().startswith("content-") else MAX_HEADER
        if len(value) > limit:
            raise InputError(f"One of the mail's headers is longer than {limit:,} characters.")
        self.totals.head += len(f"{name}: {value}\r\n")
        if self.totals.head > MAX_HEAD:
            raise InputError(f"The mail's headers are larger than {MAX_HEAD // 2**10} KiB.")
        super().set_raw(name, value)


def _trimmed(content: bytes) -> bytes:
    return content.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n")


def _addresses(header: str) -> tuple[str, ...]:
    try:
        pairs = getaddresses([header]) if len(header) <= MAX_HEADER else []
    except RecursionError:
        return ()
    # As bytes, because `str.lower` turns the Kelvin sign into a plain k, and so one address into another.
    return tuple(dict.fromkeys(address.encode().lower().decode() for _, address in pairs if "@" in address))


def _children(part: Message) -> list[Message]:
    is_container = part.get_content_maintype() == "multipart" and part.is_multipart()
    return cast(list[Message], part.get_payload()) if is_container else []


def _is_body(part: Message) -> bool:
    # A multipart whose boundary never comes is all text.
    readable = (
        part.get_content_type() in ("text/plain", "text/html", "text/") or part.get_content_maintype() == "multipart"
    )
    return readable and not part.get_filename() and part.get_content_disposition() != "attachment"


def _text(part: Message) -> str:
    """The mail's own body. That of an attached mail is somebody else's words."""
    if children := _children(part):
        if part.get_content_subtype() == "alternative":
            return _best_alternative(children)
        return "\n\n".join(filter(None, map(_text, children)))
    if not _is_body(part):
        return ""
    text = decode_text(cast(bytes, part.get_payload(decode=True) or b""), part.get_content_charset())
    return html_to_text(text) if part.get_content_subtype() == "html" else text.strip()


def _best_alternative(parts: list[Message]) -> str:
    """The plain text, unless that only stands in for the HTML which the sender wrote."""
    texts = filter(None, map(_text, sorted(parts, key=lambda part: part.get_content_type() != "text/plain")))
    plain = next(texts, "")
    if len(plain) > LONGEST_STUB:
        return plain
    try:
        rich = next(texts, "")
    except InputError:  # past a limit, and the plain text can still be read
        return plain
    return rich if _is_stub(plain, rich) else plain


def _is_stub(plain: str, rich: str) -> bool:
    plain_words, rich_words = (set(_WORDS.findall(_URL.sub(" ", text).casefold())) for text in (plain, rich))
    shared = len(plain_words & rich_words)
    if plain_words and not _STUB_WORDS.search(plain):
        # HTML that only adds to the text, such as a long signature, is no reason to prefer it.
        return 2 * shared < min(len(plain_words), len(rich_words))
    return 2 * shared < len(rich_words) or 2 * shared < len(plain_words) * bool(rich_words)


def _enclosed(message: Message) -> str:
    """Each attached mail, set out as an inline forward would be."""
    text = []
    for part in message.walk():
        if part.get_content_type() == "message/rfc822" and part.is_multipart():
            inner = cast(Message, part.get_payload(0))
            head = parse_headers("".join(f"{n}: {v}\n" for n, v in inner.raw_items()).encode(errors="surrogateescape"))
            if head.headers:
                text.append(f"\n\n{FORWARD_LINE}\nFrom: {head.sender}\nSubject: {head.subject}\n\n{_text(inner)}")
    return "".join(text)


def _attachments(part: Message) -> Iterator[Attachment]:
    if children := _children(part):
        for child in children:
            yield from _attachments(child)
    elif not _is_body(part):
        yield _attachment(part)
        # The files inside an attached mail can be asked for by name too.
        if part.is_multipart():
            yield from (
                _attachment(inner) for inner in part.walk() if not inner.is_multipart() and inner.get_filename()
            )


def _attachment(part: Message) -> Attachment:
    file = MailAttachment(part)
    name = part.get_filename() or ""
    name = decode_text(file.filename if "\ufffd" in name else decode_words(name), None)
    unnamed = "attached.eml" if file.content_type == "message/rfc822" else "unnamed"
    kind = one_line(file.content_type, 100)
    return Attachment(one_line(name, 255) or unnamed, kind, file.payload, part.get_content_charset() or "")
