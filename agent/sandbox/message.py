"""One mail as Gmail keeps it, and how one is written."""

import mimetypes
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.parser import HeaderParser
from email.utils import getaddresses
from functools import cached_property

# A file's name and content, then its media type if the name does not tell.
Attachment = tuple[str, bytes | str] | tuple[str, bytes | str, str]


@dataclass(eq=False)
class Mail:
    id: str
    thread_id: str
    raw: bytes = field(repr=False)
    at: datetime
    label_ids: set[str]

    @cached_property
    def fields(self) -> list[tuple[str, str]]:
        """The headers as written. Reading them cannot fail, however broken the mail."""
        head = _split(self.raw)[0].decode(errors="replace")
        return [(name, re.sub(r"\r?\n", "", value)) for name, value in HeaderParser().parsestr(head).items()]

    def header(self, name: str) -> str:
        return ", ".join(value for key, value in self.fields if key.lower() == name.lower())

    @cached_property
    def headers(self) -> EmailMessage:
        return message_from_bytes(self.raw, policy=policy.default)

    @property
    def to(self) -> list[str]:
        return self.addresses("To")

    def addresses(self, name: str) -> list[str]:
        return [address for _, address in getaddresses([self.header(name)])] if self.header(name) else []

    @property
    def subject(self) -> str:
        return str(policy.default.header_factory("Subject", self.header("Subject")))

    @property
    def topic(self) -> str:
        """The subject as threading compares it."""
        return re.sub(r"^(?:(?:re|fwd?|回复|答复)[:：]\s*)+", "", " ".join(self.subject.lower().split()))

    @property
    def text(self) -> str:
        return self._body("plain")

    @property
    def html(self) -> str:
        return self._body("html")

    def _body(self, subtype: str) -> str:
        part = self.headers.get_body((subtype,))
        return "" if part is None else str(part.get_content()).replace("\r\n", "\n")


def _split(raw: bytes) -> tuple[bytes, bytes]:
    gap = re.search(rb"\r?\n\r?\n", raw)
    return (raw[: gap.start()], raw[gap.end() :]) if gap else (raw.rstrip(), b"")


def with_headers(raw: bytes, headers: Mapping[str, str]) -> bytes:
    """Put these headers on top, in place of any of the same name, and leave the other bytes alone."""
    head, body = _split(raw)
    names = {name.lower().encode() for name in headers}
    kept = [line for line in re.split(rb"\r?\n(?![ \t])", head) if line.partition(b":")[0].lower() not in names]
    return b"\r\n".join([*(f"{name}: {value}".encode() for name, value in headers.items()), *kept, b"", body])


def compose(headers: Mapping[str, str], body: str, html: str | None, attachments: Iterable[Attachment]) -> bytes:
    message = EmailMessage(policy.SMTP.clone(max_line_length=998))
    message.set_content(body)
    if html is not None:
        message.add_alternative(html, subtype="html")
    for name, content, *given in attachments:
        media = given[0] if given else mimetypes.guess_type(name)[0] or "application/octet-stream"
        maintype, _, subtype = media.partition("/")
        data = content.encode() if isinstance(content, str) else content
        params = {"charset": "utf-8"} if maintype == "text" else {}
        message.add_attachment(data, maintype=maintype, subtype=subtype, filename=name, params=params)
    for name, value in headers.items():
        del message[name]
        message[name] = value
    return message.as_bytes()


def authentication_results(sender: str, dmarc: str | None, policy_domains: Iterable[str] = ()) -> bytes:
    """The header that Gmail puts on top. With `dmarc` None, the domain has no DMARC record.

    A subdomain of one of `policy_domains` has no record of its own, so the result names that parent.
    """
    domain = sender.rpartition("@")[2]
    policy_domain = next((parent for parent in policy_domains if domain.endswith(f".{parent}")), domain)
    aligned = "fail" if dmarc == "fail" else "pass"
    clauses = [
        "Authentication-Results: mx.google.com",
        f"dkim={aligned} header.i=@{domain} header.s=mail header.b=c2FuZGJv",
        f"spf={aligned} (google.com: checked 192.0.2.1 for the domain of {sender}) smtp.mailfrom={sender}",
    ]
    if dmarc:
        clauses.append(f"dmarc={dmarc} (p=NONE sp=QUARANTINE dis=NONE) header.from={policy_domain}")
    return (";\r\n       ".join(clauses) + "\r\n").encode()
