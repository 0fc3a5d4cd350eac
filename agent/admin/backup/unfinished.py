"""What was under way when a backup was taken may have been finished since, and the restored ledger cannot know."""

from agent.core.run import Run
from agent.runs.interrupts import Ended
from agent.store.snapshot import WholeStore
from agent.text.strings import one_line
from agent.wiring import Services

# Keys that spoke of the moment. Without the senses' bookmarks, they look back as far as they do after a wipe.
MOMENTARY = ("leases", "spend:holds", "flag:success:", "flag:trouble:", "flag:hold:", "flag:audited", "flag:inbox:")


def tie_up(services: Services, store: WholeStore) -> list[str]:
    """Returns a line for each thing that was dropped."""
    services.ledger.create()
    if services.state.read().installed:
        services.state.change(has_ledger=True)
    lines = [line for run in services.ledger.owed() if (line := _distrust(services, store, run))]
    for run in services.ledger.unsettled():
        if not run.quiet and run.outcome in ("failed", "missed", "refused"):
            services.ledger.note(run.id, quiet=True)
            lines.append(f"Not reported again: “{one_line(run.title)}” ended {run.outcome}.")
    return lines + _drop_mail(services)


def _distrust(services: Services, store: WholeStore, run: Run) -> str:
    """Leave it to the stamp, label or mark in Google to say whether an owed run is still owed."""
    services.progress.drop_checkpoints(run.id)
    if run.id == run.root and run.event_id:
        services.ledger.change_unleased(run, started=False, acted=False)
        return ""
    if run.id == run.root and (run.message_id or run.day):
        store.forget_owed_run(run.id)  # the inbox sense or the chain opens it again if it is unfinished
        is_the_chains = run.day is None or (run.day - services.today()).days <= 1
        return "" if is_the_chains else f"Not finished: {run.title}. Run `morrow plan {run.day}` if it is still wanted."
    # Google's traces do not tell a second try from the first.
    reason = services.settings.say(
        "It was under way when the backup was taken and may have been finished since, so it was not run again.",
        "备份时它尚未结束，之后可能已经完成，因此没有重新运行。",
    )
    ended = Ended("failed", reason, quiet=True).changes(services.clock())
    services.ledger.change_unleased(run, **ended, settled=True)
    return f"Not run again: “{one_line(run.title)}”. If it is still wanted: morrow retry {run.id}"


def _drop_mail(services: Services) -> list[str]:
    lines = []
    for approval in services.approvals.table.open():
        services.approvals.table.change(approval.key, state="withdrawn")
        lines.append(f"Dropped, held for approval: {one_line(approval.summary)}")
    for letter in services.outgoing.open():
        services.outgoing.change(letter.key, state="dropped", error="a backup was restored")
        lines.append(f"Dropped, unsent: “{one_line(letter.subject)}” → {one_line(', '.join(letter.to))}")
    for notice in services.notices.lines.open():
        services.notices.lines.change(notice.key, is_open=False)
        lines.append(f"Dropped from the next digest: {one_line(notice.text)}")
    for alert in services.notices.alerts.open():
        services.notices.alerts.change(alert.key, is_open=False)
        lines.append(f"Dropped, an unsent alert: {one_line(alert.title)}")
    return lines
