"""The `mail` toolset."""

from agent.channels.mail.attachments import Image, read_attachment
from agent.channels.mail.compose import read_addresses
from agent.channels.mail.parse import parse_headers, parse_mail
from agent.clones.answering import reply_from, send_from
from agent.clones.clone import Clone
from agent.clones.prompting import outside
from agent.clones.tool import tool
from agent.core.errors import InputError
from agent.core.mailbox import RawMail
from agent.text.strings import one_line

_HITS = 8  # each costs Gmail quota


@tool
def send_mail(clone: Clone, to: list[str], subject: str, body: str) -> str:
    """Send Markdown mail. Mail to new addresses waits for the owner's approval."""
    return send_from(clone, read_addresses(to), subject, body)


@tool
def reply(clone: Clone, body: str) -> str:
    """Answer the owner in their thread, once."""
    return reply_from(clone, body)


@tool
def search_mail(clone: Clone, query: str) -> str:
    """Search your mailbox, in Gmail syntax."""
    mailbox = clone.services.mailbox
    found = [raw for message_id in mailbox.search(query[:500], _HITS) if (raw := mailbox.fetch(message_id))]
    if not found:
        return "No mail matches."
    clone.attempt.expose()
    return outside("\n".join(_heading(clone, raw) for raw in found))


@tool
def read_mail(clone: Clone, id: str, attachment: int = 0) -> str | Image:
    """Read a mail, or its nth attachment."""
    raw = clone.services.mailbox.fetch(id) if id.strip() else None
    if raw is None:
        raise InputError("There is no mail with that id.")
    clone.attempt.expose()
    mail = parse_mail(raw.content)
    if not attachment:
        names = "".join(f"\nAttachment {number}: {each.name}" for number, each in enumerate(mail.attachments, 1))
        return outside(f"{_heading(clone, raw)}{names}\n\n{mail.text}")
    if not 1 <= attachment <= len(mail.attachments):
        raise InputError(f"That mail has {len(mail.attachments)} attachments.")
    content = read_attachment(mail.attachments[attachment - 1])
    return outside(content) if isinstance(content, str) else content


def _heading(clone: Clone, raw: RawMail) -> str:
    mail, when = parse_headers(raw.content), raw.received.astimezone(clone.settings.zone)
    return f"id {raw.id}, {when:%Y-%m-%d %H:%M}, from {mail.sender or 'Morrow'}: {one_line(mail.subject)}"
