"""Write an outgoing mail. Nothing that a model or a sender chose can become a header or fetch an image."""

import re
from collections.abc import Sequence
from email import policy
from email.header import Header
from email.message import EmailMessage

from agent.core.channel import PICTURE_TYPES, Attachment, Thread
from agent.core.errors import InputError
from agent.core.mailbox import KEY_HEADER
from agent.core.settings import ADDRESS
from agent.text.markdown import render_markdown, render_verbatim
from agent.text.strings import encodable, one_line

MAX_RECIPIENTS = 10
MAX_RECIPIENT = 400  # Characters, with the name.
MAX_BODY = 200_000
LONGEST_SUBJECT = 1000
KEPT_REFERENCES = 20

# Headers go out as they are set here: refolding would decode any encoded word in them, line breaks included.
MIME_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")
_TABLE = '<table border="1" cellpadding="4" style="border-collapse:collapse">'
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,900}>")
_ENCODED_WORD = re.compile(r"=\?[^?]*\?[bq]\?", re.I)
_NAMED = re.compile(r'(?:"[^"\r\n]*" *|[^<>@"\r\n]*)<([^<>]*)>')


def compose(
    *,
    key: str,
    sender: str,
    to: Sequence[str],
    subject: str,
    body: str,
    thread: Thread | None,
    verbatim: bool = False,
    attachments: Sequence[Attachment] = (),
) -> bytes:
    if not re.fullmatch("[ -~]{1,900}", key) or _ENCODED_WORD.search(key):
        raise ValueError("a mail's key must be one line of printable ASCII")
    if len(body) > MAX_BODY:
        raise InputError(f"The mail's body is longer than {MAX_BODY:,} characters.")
    headers = {
        "From": _address(sender) if sender else "",
        "To": ",\n ".join(read_addresses(to)),
        "Subject": subject_header(_answering(thread.subject) if thread else subject),
        **(threading_headers(thread) if thread else {}),
        KEY_HEADER: key,
        "Auto-Submitted": "auto-replied" if thread else "auto-generated",
        "X-Auto-Response-Suppress": "All",
    }
    message = EmailMessage(MIME_POLICY)
    for name, value in headers.items():
        if value:
            message.set_raw(name, value)
    text = encodable(body)
    message.set_content(text)
    html = render_verbatim(text) if verbatim else render_markdown(text).replace("<table>", _TABLE)
    message.add_alternative(html, subtype="html")
    for attachment in attachments:
        _attach(message, attachment)
    return message.as_bytes()


def _attach(message: EmailMessage, attachment: Attachment) -> None:
    """In base64, so that the very bytes arrive. MIME does not allow that for the types that hold other parts."""
    is_composite = attachment.content_type.startswith(("message/", "multipart/"))
    maintype, _, subtype = ("application/octet-stream" if is_composite else attachment.content_type).partition("/")
    is_utf8 = maintype == "text" and attachment.content.decode(errors="ignore").encode() == attachment.content
    message.add_attachment(
        attachment.content,
        maintype=maintype,
        subtype=subtype,
        filename=attachment.name,
        disposition="inline" if attachment.content_type in PICTURE_TYPES else "attachment",
        params={"charset": "utf-8"} if is_utf8 else {},
    )


def read_addresses(values: Sequence[str]) -> tuple[str, ...]:
    """Bare, lower-case, unique and sorted, so that the same recipients always compare equal."""
    addresses = sorted(set(map(_address, values)))
    if not addresses:
        raise InputError("A mail needs at least one recipient.")
    if len(addresses) > MAX_RECIPIENTS:
        raise InputError(f"A mail can have at most {MAX_RECIPIENTS} recipients.")
    return tuple(addresses)


def _address(value: str) -> str:
    if len(value) <= MAX_RECIPIENT:
        named = _NAMED.fullmatch(value.strip())
        address = (named[1] if named else value).strip()
        if address.isascii() and ADDRESS.fullmatch(address.lower()) and not _ENCODED_WORD.search(address):
            return address.lower()
    raise InputError(f"{one_line(value, 80)!r} is not exactly one mail address, such as you@example.com.")


def _answering(subject: str) -> str:
    return subject if subject.lstrip().lower().startswith("re:") else f"Re: {subject}"


def subject_header(text: str) -> str:
    line = encodable(one_line(text, LONGEST_SUBJECT + len("Re: ")))
    is_plain = line.isascii() and "=?" not in line and len(line) <= 900
    return line if is_plain else Header(line, "utf-8", header_name="Subject").encode()


def threading_headers(thread: Thread) -> dict[str, str]:
    names = dict.fromkeys((*thread.references, thread.reply_to))
    chain = [name for name in names if _MESSAGE_ID.fullmatch(name) and not _ENCODED_WORD.search(name)]
    # Mail programs find the thread by its first mail and its latest ones.
    kept = chain[:1] + chain[1:][1 - KEPT_REFERENCES :]
    return {"In-Reply-To": thread.reply_to if thread.reply_to in chain else "", "References": "\n ".join(kept)}
