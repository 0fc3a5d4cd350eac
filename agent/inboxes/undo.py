"""Take back all that one run changed in the owner's mailboxes."""

from dataclasses import dataclass
from itertools import groupby

from agent.core.errors import InputError
from agent.core.run import Run
from agent.inboxes.changes import ChangeLog, revert
from agent.inboxes.inbox import Inboxes
from agent.text.catalog import Reason, reason


@dataclass(frozen=True)
class Undone:
    reverted: int
    left: int  # the owner has moved, edited or deleted these since

    @property
    def summary(self) -> Reason:
        if self.left:
            return reason("accounts.undone_partly", reverted=self.reverted, left=self.left)
        return reason("accounts.undone", count=self.reverted) if self.reverted else reason("accounts.nothing_to_undo")


def undo(run: Run, log: ChangeLog, inboxes: Inboxes) -> Undone:
    """Safe to repeat. After an Outage, asking again does the rest."""
    if run.outcome is None:
        raise InputError(reason("accounts.undo_too_early"))
    changes = [change for change in reversed(log.of(run.keys)) if change.stands]
    reverted = 0
    for account, group in groupby(changes, lambda change: change.mail.account):
        with inboxes.called(account)[0].session() as session:
            for change in group:
                is_reverted = revert(session, change)
                log.save(run.keys, change.become("undone" if is_reverted else "left"))
                reverted += is_reverted
    return Undone(reverted, len(changes) - reverted)
