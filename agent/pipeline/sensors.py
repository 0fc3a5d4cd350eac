"""Two checks after every task, with no model. Each repairs what the run forgot."""

from dataclasses import replace

from agent.agenda.task import Task
from agent.core.errors import InputError, Outage, Rejected
from agent.core.log import describe, log
from agent.core.run import Run
from agent.knowledge.records import Row
from agent.promises.finder import MAX_TEXT, Promise, covers, find_next_step, find_promise
from agent.runs.follow_up import follow_up, follow_up_id, is_covered
from agent.text.strings import escape_markdown
from agent.wiring import Services


def follow_up_sensor(services: Services, run: Run, task: Task | None) -> str:
    """Fails open, except that an outage is waited out while nothing else would remember the promise."""
    if run.outcome != "done" or run.day or run.lane in ("command", "control") or run.grant.origin == "outsider":
        return "skipped"
    timer = services.timers.table.get(follow_up_id(run))
    if timer:  # made before a mail left, or by an earlier try at settling
        return "skipped" if timer.state == "vanished" else "remediated:calendar"
    try:
        promise = _promise(services, run, task) if run.event_id else None
        if promise is None or is_covered(services, run, promise):
            return "pass"
        return _keep(services, run, task, promise)
    except Outage:
        if services.timers.table.get(follow_up_id(run)) is None:
            raise
        return "remediated:calendar"  # the ledger has it, and reconciliation creates its event
    except Exception as error:
        log.warning("the follow-up sensor failed", run=run.id, error=describe(error))
    return "skipped"


def log_sensor(services: Services, row: Row) -> bool:
    """True when the row was missing and has now been written."""
    if services.records.has_row(row.run_id, row.when):
        return False
    services.records.write_row(replace(row, sensor="remediated:log"))
    return True


def _promise(services: Services, run: Run, task: Task | None) -> Promise | None:
    when, zone = run.ended or run.due, services.settings.zone
    said = find_promise(run.result[-MAX_TEXT:], when, zone)
    if run.trigger == "follow-up":  # it does not breed from the words that were copied into it
        return None if said and covers(said.words, f"{run.title}\n{task.body if task else ''}") else said
    return said or (find_next_step(task.body, task.title, when, zone) if task else None)


def _keep(services: Services, run: Run, task: Task | None, promise: Promise) -> str:
    try:
        follow_up(services, run, task, promise)
    except (InputError, Rejected) as refusal:
        title, words, why = (escape_markdown(text) for text in (run.title, promise.words, str(refusal)))
        text = services.settings.translate("follow_up.not_scheduled", title=title, words=words, why=why)
        services.notices.tell(f"unkept:{run.id}", text, exposed=run.grant.exposed)
        return "skipped"
    return "remediated:calendar"
