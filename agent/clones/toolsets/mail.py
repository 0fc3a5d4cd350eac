"""The `mail` toolset. Without a mailbox it has only `reply`."""

from agent.channels.mail.compose import read_addresses
from agent.channels.mail.parse import parse_headers, parse_mail
from agent.clones.answering import Answers
from agent.clones.clone import Clone
from agent.clones.documents import document_result
from agent.clones.tool import Result, tool
from agent.core.errors import InputError
from agent.core.mailbox import Mailbox, RawMail
from agent.text.strings import one_line

_HITS = 8  # each is fetched whole


class ReplyTools:
    def __init__(self, answers: Answers) -> None:
        self._answers = answers

    @tool(reads="own", speaks=True)
    def reply(self, clone: Clone, body: str, attachments: list[str] | None = None) -> str:
        """Answer the owner in their thread, once. attachments are paths in your workspace."""
        return self._answers.reply(clone, body, attachments or ())


class MailTools:
    def __init__(self, mailbox: Mailbox, answers: Answers) -> None:
        self._mailbox = mailbox
        self._answers = answers

    @tool(reads="own", speaks=True)
    def send_mail(
        self, clone: Clone, to: list[str], subject: str, body: str, attachments: list[str] | None = None
    ) -> str:
        """Send Markdown mail. Mail to new addresses waits for the owner's approval."""
        return self._answers.send_mail(clone, read_addresses(to), subject, body, attachments or ())

    @tool(read_only=True)
    def search_mail(self, clone: Clone, query: str) -> str | Result:
        """Search your mailbox by words, from:, to:, subject:, after: and before:."""
        found = [
            raw for message_id in self._mailbox.search(query[:500], _HITS) if (raw := self._mailbox.fetch(message_id))
        ]
        return "\n".join(_heading(clone, raw) for raw in found) or Result("No mail matches.", outside_text=False)

    @tool(read_only=True)
    async def read_mail(self, clone: Clone, id: str, attachment: int = 0, part: str = "") -> str | Result:
        """Read a mail, or its nth attachment."""
        raw = self._mailbox.fetch(id) if id.strip() else None
        if raw is None:
            return Result("There is no mail with that id.", is_error=True, outside_text=False)
        mail = parse_mail(raw.content)
        if not attachment:
            names = "".join(f"\nAttachment {number}: {each.name}" for number, each in enumerate(mail.attachments, 1))
            copied = f"\nCc: {', '.join(mail.cc)}" if mail.cc else ""
            return f"{_heading(clone, raw)}\nTo: {', '.join(mail.to)}{copied}{names}\n\n{mail.text}"
        if not 1 <= attachment <= len(mail.attachments):
            raise InputError(f"That mail has {len(mail.attachments)} attachments.")
        return await document_result(clone, mail.attachments[attachment - 1], part)


def _heading(clone: Clone, raw: RawMail) -> str:
    mail, when = parse_headers(raw.content), clone.attempt.settings.format_time(raw.received)
    return f"id {raw.id}, {when}, from {mail.sender or 'Morrow'}: {one_line(mail.subject)}"
