"""The doctor's checks of any mailbox."""

from collections.abc import Sequence

from agent.admin.doctor.findings import Findings, fault, ok, warning
from agent.channels.mail.filter import MailFilter
from agent.core.mailbox import Mailbox

_MAILS_TRIED = 5


def inbox(mailbox: Mailbox, owners: Sequence[str]) -> Findings:
    mailbox.unread(1)
    if (address := mailbox.address()) in owners:
        yield fault(f"Morrow is signed in as you, {address}.", "Give Morrow a mail account of its own.")
    else:
        yield ok(f"Morrow reads the mail of {address}.")


def sender(mailbox: Mailbox, mail_filter: MailFilter, owners: Sequence[str]) -> Findings:
    """Judges the newest mail from each of the owner's addresses, as the tick would."""
    for owner in owners:
        mails = filter(None, map(mailbox.fetch, mailbox.search(f"from:{owner}", _MAILS_TRIED)))
        verdicts = (mail_filter.read(raw)[1] for raw in mails)
        verdict = next((each for each in verdicts if each.kind in ("owner", "unproven")), None)
        if verdict is None:
            yield warning(f"No mail from {owner} to try it on.", f"Write to {mailbox.address()}, then run this again.")
        elif verdict.doubt:
            yield fault(f"The last mail from {owner} would not be obeyed.", verdict.doubt.words("en"))
        else:
            yield ok(f"The last mail from {owner} passed.")
