"""Mail in the owner's own name, as a draft or to be sent. Nothing in it says that a program wrote it."""

from collections.abc import Callable, Sequence
from email.message import EmailMessage

from pydantic import BaseModel

from agent.channels.mail.compose import MAX_BODY, MIME_POLICY, read_addresses, subject_header, threading_headers
from agent.channels.mail.quotes import is_reply
from agent.core.channel import Attachment, StoredFile, Thread
from agent.core.errors import InputError
from agent.inboxes.folder import Head
from agent.inboxes.search import named_addresses
from agent.text.strings import encodable, one_line

MAX_RECIPIENTS = 50


class Letter(BaseModel, frozen=True):
    account: str
    sender: str
    to: tuple[str, ...]
    cc: tuple[str, ...] = ()
    subject: str
    body: str  # plain text
    answers: str = ""  # the Message-ID of the mail that it answers
    references: tuple[str, ...] = ()
    attachments: tuple[StoredFile, ...] = ()

    def as_shown(self) -> str:
        fields = {
            "From": self.sender,
            "To": ", ".join(self.to),
            "Cc": ", ".join(self.cc),
            "Subject": self.subject,
            "Attachments": ", ".join(file.label for file in self.attachments),
        }
        return "".join(f"{name}: {value}\n" for name, value in fields.items() if value) + f"\n{self.body}"

    def content(self, load: Callable[[StoredFile], Attachment]) -> bytes:
        """Without From, Date and Message-ID, which whoever stores or sends it puts on top."""
        thread = Thread(id="", sender="", subject="", reply_to=self.answers, references=self.references)
        headers = {"To": ",\n ".join(self.to), "Cc": ",\n ".join(self.cc), "Subject": subject_header(self.subject)}
        message = EmailMessage(MIME_POLICY)
        for name, value in (headers | threading_headers(thread)).items():
            if value:
                message.set_raw(name, value)
        message.set_content(encodable(self.body))
        for file in map(load, self.attachments):
            kind, _, subtype = file.content_type.partition("/")
            if kind in ("multipart", "message") or not subtype:  # these may not be sent in base64
                kind, subtype = "application", "octet-stream"
            message.add_attachment(file.content, kind, subtype, filename=file.name)
        return message.as_bytes()


def new_letter(account: str, sender: str, to: Sequence[str], subject: str, body: str) -> Letter:
    return Letter(account=account, sender=sender, to=_recipients(to), subject=one_line(subject, 500), body=_body(body))


def reply_to(
    head: Head, account: str, sender: str, body: str, is_ours: Callable[[str], bool], *, to_all: bool
) -> Letter:
    """Addressed as a mail app would. `is_ours` knows the owner's addresses and Morrow's."""
    mail = head.mail
    if is_ours(mail.sender):  # a reminder goes to those who got the first mail
        to, others = list(mail.to), list(mail.cc)
    else:
        named = named_addresses(head, "reply-to") or named_addresses(head, "from")
        to, others = [address for _, address in named], [*mail.to, *mail.cc]
    to = [address for address in to if not is_ours(address)]
    cc = [address for address in others if (to_all or not to) and not is_ours(address) and address not in to]
    if not (to or cc):
        raise InputError("That mail names nobody to answer but the owner or Morrow.")
    return Letter(
        account=account,
        sender=sender,
        to=_recipients(to or cc),
        cc=_recipients(cc) if to and cc else (),
        subject=mail.subject if is_reply(mail.subject) else f"Re: {mail.subject}".strip(),
        body=_body(body),
        answers=mail.message_id,
        references=mail.references[:1] + mail.references[1:][-50:],
    )


def _recipients(values: Sequence[str]) -> tuple[str, ...]:
    if not 1 <= len(values) <= MAX_RECIPIENTS:
        raise InputError(f"A mail has between 1 and {MAX_RECIPIENTS} recipients.")
    return tuple(dict.fromkeys(read_addresses([value])[0] for value in values))


def _body(text: str) -> str:
    if not text.strip() or len(text) > MAX_BODY:
        raise InputError(f"A mail's body holds between 1 and {MAX_BODY:,} characters.")
    return encodable(text.strip())
