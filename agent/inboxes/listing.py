"""The owner's mail as a model is shown it."""

from datetime import tzinfo

from agent.channels.imap.folders import INBOX
from agent.channels.mail.parse import Mail
from agent.inboxes.folder import Head
from agent.inboxes.labels import labels_of
from agent.inboxes.one_time import hide_one_time
from agent.inboxes.search import Found, named_addresses
from agent.text.strings import one_line

_STATES = {"\\Flagged": "flagged", "\\Answered": "answered", "\\Draft": "draft"}


def heading(head: Head, zone: tzinfo, *, from_owner: bool, automatic: bool, account: str = "") -> str:
    in_inbox = head.folder == INBOX or head.has("\\Inbox")
    marks = [
        account,
        "" if in_inbox else head.folder,
        "" if head.has("\\Seen") else "unread",
        *(word for flag, word in _STATES.items() if head.has(flag)),
        "automatic" * automatic,
        *(f"label:{name}" for name in labels_of(head)),
    ]
    who = f"from {_people(head, 'from', 200)}" + (f" to {_people(head, 'to', 200)}" if from_owner else "")
    line = f"id {head.id}, {head.received.astimezone(zone):%Y-%m-%d %H:%M}, {who}"
    if shown := one_line(", ".join(filter(None, marks)), 300):
        line += f" [{shown}]"
    return f"{line}: {one_line(hide_one_time(head.mail.subject))}"


def notes(found: Found) -> list[str]:
    """What a listing leaves out."""
    lines = [f"Automatic mails left out: {found.automatic}. Add is:automatic to list them."] if found.automatic else []
    if found.has_more:
        lines.append("There are more. Narrow the search, or add before: with the last time shown, as 2027-01-31T09:00.")
    return lines + found.gaps


def letter_text(head: Head, mail: Mail, *, with_quotes: bool) -> str:
    """All below the heading."""
    lines = [f"{name}: {people}" for name in ("To", "Cc", "Reply-To") if (people := _people(head, name.lower(), 2000))]
    lines += [f"Attachment {number}: {each.name}" for number, each in enumerate(mail.attachments, 1)]
    text = mail.text if with_quotes else mail.new_text or mail.text
    return "\n".join((*lines, "", hide_one_time(text, mail.subject)))


def _people(head: Head, header: str, limit: int) -> str:
    people = (f"{name} <{address}>" if name else address for name, address in named_addresses(head, header))
    return one_line(", ".join(people), limit)
