"""Settle ended runs: tell the owner, write the log, and mark the event or message, which outlives Redis."""

from contextlib import suppress

from agent.agenda.markers import edition_of
from agent.agenda.task import Task, read_task
from agent.agenda.timers import Timers
from agent.agenda.writer import EventWriter
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock
from agent.core.errors import InputError, Rejected, Stale
from agent.core.log import log
from agent.core.run import Run
from agent.core.settings import Settings
from agent.messaging.channels import Channels
from agent.pipeline.batches import process_each
from agent.pipeline.calendar_sense import CalendarSense
from agent.pipeline.report import Reporter
from agent.pipeline.run_log import RunLog
from agent.store.ledger import Ledger


class EventStamper:
    """Leaves a run's outcome on its event."""

    def __init__(
        self,
        calendar: Calendar,
        writer: EventWriter,
        timers: Timers,
        sense: CalendarSense,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._calendar = calendar
        self._writer = writer
        self._timers = timers
        self._sense = sense
        self._settings = settings
        self._clock = clock

    def event_of(self, run: Run) -> Event | None:
        """None once it has been deleted or moved."""
        event = self._calendar.get(run.event_id) if run.event_id else None
        return event if event and not event.deleted and event.start == run.due else None

    def finished_task(self, run: Run, event: Event | None) -> Task | None:
        if event and run.outcome == "done" and edition_of(event) == run.edition:
            with suppress(InputError):  # it was readable when it ran; only the follow-up sensor goes without it
                return read_task(event, self._settings)
        return None

    def stamp(self, run: Run, event: Event | None) -> None:
        """Raises Stale while the owner is editing the event."""
        if run.outcome == "cancelled":
            # Edited halfway: its successor need not wait for the next listing. Read again, so that `seen` is true.
            seen = self._clock()
            if event and (current := self.event_of(run)):
                self._sense.open_due([current], seen)
            return
        if event and run.outcome and not run.successor:
            try:
                self._writer.stamp(event, run, run.outcome)
            except Stale:
                raise
            except Rejected:  # the ledger and the log still have the outcome
                log.warning("the calendar refused a stamp", run=run.id)
        if run.trigger in ("timer", "follow-up"):
            # One that has been dragged on since is armed again; one that was dragged to this time has fired.
            self._timers.table.update(
                event.series_id or event.id if event else run.event_id,
                lambda timer: timer.become("fired"),
                when=lambda timer: timer.is_open and (event is not None or timer.start <= run.due),
            )


def settle_tasks(ledger: Ledger, reporter: Reporter, run_log: RunLog, stamper: EventStamper) -> None:
    def settle(run: Run) -> None:
        if run.trigger == "preview":
            return run_log.close_unlogged(run)
        reporter.report(run)
        event = stamper.event_of(run)
        run = run_log.write(run, stamper.finished_task(run, event))
        with suppress(Stale):  # the run stays unsettled, and the next tick tries again
            stamper.stamp(run, event)
            run_log.close(run)

    runs = [run for run in ledger.unsettled() if not run.message_id]
    # All the bad news first: stamps are paced, and it must share one digest however many there are.
    process_each(runs, reporter.report, "reporting")
    process_each(runs, settle, "settling", reraise=Exception)


def settle_messages(ledger: Ledger, reporter: Reporter, run_log: RunLog, channels: Channels, channel: str) -> None:
    """Apart from the tasks, so that a slow mailbox holds up no stamp. The messages are marked in one batch."""
    logged: list[Run] = []

    def report_and_log(run: Run) -> None:
        reporter.report(run)
        logged.append(run_log.write(run, None))

    process_each([run for run in ledger.unsettled() if run.channel == channel], report_and_log, "settling")
    channels.mark(logged, "handled")
    process_each(logged, run_log.close, "settling", reraise=Exception)
