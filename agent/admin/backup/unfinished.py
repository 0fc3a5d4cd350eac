"""Work that was unfinished when a backup was taken may have been finished since, and the restored ledger cannot know.

Each function returns a line for each thing that it dropped.
"""

from datetime import date

from agent.core.channel import OutgoingMessage
from agent.core.run import Run
from agent.messaging.approvals import Approvals
from agent.store.ledger import Ledger
from agent.store.notices import Notices
from agent.store.progress import Progress
from agent.store.snapshot import WholeStore
from agent.store.table import Table
from agent.text.catalog import reason
from agent.text.strings import one_line

# Keys that were true only at the time. Without their bookmarks, the senses look as far back as after a wipe.
TRANSIENT_KEYS = (
    "leases",
    "spend:holds",
    "flag:success:",
    "flag:trouble:",
    "flag:hold:",
    "flag:audited",
    "flag:inbox:",
)


def drop_unfinished_runs(ledger: Ledger, progress: Progress, store: WholeStore, today: date) -> list[str]:
    """Where the event's stamp or the message's mark can say whether a run is still owed, it is left to them."""

    def fail(run: Run) -> Run:
        return run.end("failed", reason("admin.unfinished_at_backup"), store.clock(), quiet=True).settle()

    lines = []
    for run in ledger.owed():
        progress.drop_checkpoints(run.id)
        if run.id == run.root and run.event_id:
            ledger.change_unleased(run, Run.forget_progress)
        elif run.id == run.root and (run.message_id or run.day):
            store.forget_owed_run(run.id)  # the inbox or the chain check opens it again if it is unfinished
            if run.day and (run.day - today).days > 1:
                lines.append(f"Not finished: {run.title}. Run `morrow plan {run.day}` if it is still wanted.")
        else:  # a stamp does not tell a second try from the first
            ledger.change_unleased(run, fail)
            lines.append(f"Not run again: “{one_line(run.title)}”. If it is still wanted: morrow retry {run.id}")
    for run in ledger.unsettled():
        if not run.quiet and run.outcome in ("failed", "missed", "refused"):
            ledger.note(run.id, Run.silence)
            lines.append(f"Not reported again: “{one_line(run.title)}” ended {run.outcome}.")
    return lines


def drop_unsent(approvals: Approvals, outgoing: Table[OutgoingMessage], notices: Notices) -> list[str]:
    lines = []
    for approval in approvals.table.open():
        approvals.table.update(approval.key, lambda each: each.become("withdrawn"))
        lines.append(f"Dropped, held for approval: {one_line(approval.summary)}")
    for message in outgoing.open():
        outgoing.update(message.key, lambda each: each.give_up("dropped", reason("admin.backup_restored")))
        lines.append(f"Dropped, unsent: “{one_line(message.subject)}” → {one_line(', '.join(message.to))}")
    for notice in notices.lines.open():
        notices.lines.update(notice.key, type(notice).close)
        lines.append(f"Dropped from the next digest: {one_line(notice.text)}")
    for alert in notices.alerts.open():
        notices.alerts.update(alert.key, type(alert).close)
        lines.append(f"Dropped, an unsent alert: {one_line(alert.title)}")
    return lines
