"""Settling: tell the owner, run the sensors, write the log, and leave a trace that outlives Redis. Safe to repeat."""

from contextlib import suppress

from agent.agenda.markers import edition_of
from agent.agenda.task import Task, read_task
from agent.core.calendar import Event
from agent.core.errors import InputError, Rejected, Stale
from agent.core.log import log, log_and_continue
from agent.core.mailbox import ACTING, HANDLED
from agent.core.run import Run
from agent.knowledge.records import Row
from agent.pipeline.batches import process_each
from agent.pipeline.calendar_sense import open_due
from agent.pipeline.report import report
from agent.pipeline.sensors import follow_up_sensor, log_sensor
from agent.text.strings import shorten
from agent.wiring import Services

_KEPT_RESULT = 1000  # the vault has the whole answer


def settle_tasks(services: Services) -> None:
    runs = [run for run in services.ledger.unsettled() if not run.message_id]
    # All the bad news first: stamps are paced, and it must share one digest however many there are.
    process_each(runs, lambda run: report(services, run), "reporting")
    process_each(runs, lambda run: _settle_task(services, run), "settling")


def settle_mail(services: Services) -> None:
    """Apart from the tasks, so that a slow Gmail holds up no stamp, and labelled in one batch."""
    ready: list[tuple[Run, Row]] = []
    runs = [run for run in services.ledger.unsettled() if run.message_id]
    process_each(runs, lambda run: ready.append((run, _account(services, run, None))), "settling")
    if ready:
        services.mailbox.label([run.message_id for run, _ in ready], add=[HANDLED], remove=["UNREAD", ACTING])
    process_each(ready, lambda pair: _close(services, *pair), "settling")


def _settle_task(services: Services, run: Run) -> None:
    if run.trigger == "preview":  # it leaves nothing in the vault, so the ledger keeps its whole answer
        services.progress.drop_checkpoints(run.id)
        return services.ledger.note(run.id, settled=True)
    seen = services.clock()
    event = services.calendar.get(run.event_id) if run.event_id else None
    if event and (event.deleted or event.start != run.due):
        event = None
    row = _account(services, run, _task(services, run, event))
    if event and run.outcome == "cancelled":  # edited halfway: its successor need not wait for a listing
        open_due(services, [event], seen)
    elif event and run.outcome and not run.successor:
        try:
            services.writer.stamp(event, run, run.outcome)
        except Stale:
            return
        except Rejected:
            log.warning("the calendar refused a stamp", run=run.id)
    if run.trigger in ("timer", "follow-up") and run.outcome != "cancelled":
        timer_id = event.series_id or event.id if event else run.event_id
        # One that has been dragged on since is armed again; one that was dragged to this time has fired.
        services.timers.table.change(
            timer_id, lambda timer: timer.is_open and (event is not None or timer.start <= run.due), state="fired"
        )
    _close(services, run, row)


def _task(services: Services, run: Run, event: Event | None) -> Task | None:
    if event and run.outcome == "done" and edition_of(event) == run.edition:
        with suppress(InputError):
            return read_task(event, services.settings)
    return None


def _account(services: Services, run: Run, task: Task | None) -> Row:
    report(services, run)
    when, answer = run.ended or run.due, ""
    sensor = run.sensor or follow_up_sensor(services, run, task)
    with log_and_continue("writing the answer", run=run.id):
        answer = services.records.write_answer(run.id, run.title, run.result, when) if run.result else ""
    row = Row(run.id, when, run.title, run.trigger, run.duration_ms, run.outcome or "", run.error, sensor, answer)
    if not run.sensor:
        services.ledger.note(run.id, sensor=sensor)
        with log_and_continue("writing the log", run=run.id):
            services.records.write_row(row)
    return row


def _close(services: Services, run: Run, row: Row) -> None:
    if run.result and not row.answer_path:
        return  # the ledger holds the only copy
    sensor = "remediated:log" if log_sensor(services, row) else row.sensor
    services.progress.drop_checkpoints(run.id)
    result = shorten(run.result, _KEPT_RESULT)
    services.ledger.note(run.id, settled=True, sensor=sensor, result=result, answer_note=row.answer_path)
