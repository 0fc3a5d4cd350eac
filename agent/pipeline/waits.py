"""What the tick does for parked runs: wake them, remind the owner once, end them, and show them on their events."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from agent.agenda.markers import own_stamp
from agent.agenda.writer import EventWriter
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock
from agent.core.errors import Rejected, Stale
from agent.core.run import Run
from agent.core.settings import Settings
from agent.messaging.notifier import Notifier
from agent.messaging.waits import Wait, Waits
from agent.pipeline.batches import process_each
from agent.runs.interrupts import Ended
from agent.runs.reread import TaskReader
from agent.store.ledger import Ledger
from agent.text.catalog import reason
from agent.text.strings import code_block, escape_markdown, one_line

_TICKS_BETWEEN_READS = 10  # of a parked run's event, which the tick's listing has long left behind


class WaitKeeper:
    def __init__(
        self,
        waits: Waits,
        ledger: Ledger,
        events: "WaitingEvents",
        notifier: Notifier,
        last_read: Callable[[str], datetime | None],
        settings: Settings,
        clock: Clock,
    ) -> None:
        """`last_read` says when a channel's messages were last taken in."""
        self._waits = waits
        self._table = waits.table
        self._ledger = ledger
        self._events = events
        self._notifier = notifier
        self._last_read = last_read
        self._settings = settings
        self._clock = clock

    def run(self) -> None:
        process_each(self._table.open(), self._keep, "keeping a wait", reraise=Exception)

    def _keep(self, wait: Wait) -> None:
        run = self._ledger.get(wait.run_id)
        if run is None or run.outcome or wait.state == "taken" or (run.is_parked and not wait.holds(run)):
            self._close(wait, run)
        elif wait.state == "answered" or self._waits.replies_for(wait, run):
            self._waits.wake(wait)
        elif wait.holds(run) and self._has_run_out(wait):
            self._give_up_waiting(wait, run)
        else:
            self._tend(wait, run)

    def _has_run_out(self, wait: Wait) -> bool:
        """Only once the channel has been read since: an answer may have come while Morrow was down."""
        read = self._last_read(wait.channel)
        if wait.is_waiting() and read and read >= wait.until:
            self._table.update(wait.key, lambda each: each.become("silent"), Wait.is_waiting)
        return (self._table.get(wait.key) or wait).state == "silent"

    def _give_up_waiting(self, wait: Wait, run: Run) -> None:
        if wait.kind == "reply":
            return self._waits.wake(wait)
        why, now = reason("waits.unanswered", question=one_line(wait.question)), self._clock()
        self._ledger.change_unleased(run, lambda each: each.end("missed", why, now))

    def _tend(self, wait: Wait, run: Run) -> None:
        now = self._clock()
        # A third of the way: with the default, a day after the question.
        is_time = wait.since + (wait.until - wait.since) / 3 <= now < wait.until
        reminds = is_time and wait.kind == "owner" and not wait.reminded and wait.holds(run)
        is_stale = wait.checked is None or now >= wait.checked + _TICKS_BETWEEN_READS * self._settings.tick
        if run.event_id and (reminds or is_stale):
            try:
                self._events.show(run, wait)
            except Ended as ended:
                over = ended.apply(run, now)
                self._ledger.change_unleased(run, lambda _: over)
                return
            self._table.update(wait.key, lambda each: each.mark_checked(now))
        if reminds and (self._last_read(wait.channel) or wait.since) >= now - 2 * self._settings.tick:
            self._remind(wait, run)

    def _remind(self, wait: Wait, run: Run) -> None:
        translate = self._settings.translate
        how = translate("waits.how", until=self._settings.format_time(wait.until))
        body = f"{translate('waits.reminder', title=escape_markdown(wait.title))}\n\n{wait.question}\n\n{how}"
        subject, exposed = translate("waits.subject", title=wait.title), wait.exposed or wait.outside_title
        self._notifier.send(wait.reminder_key, subject, body, run.thread, exposed, can_wait=True)
        self._table.update(wait.key, Wait.mark_reminded)

    def _close(self, wait: Wait, run: Run | None) -> None:
        if wait.state == "answered" and wait.answer:
            opening = self._settings.translate("waits.not_used", title=escape_markdown(wait.title))
            body, exposed = f"{opening}\n\n{code_block(wait.answer.text)}", wait.answer.exposed or wait.outside_title
            self._notifier.send(f"{wait.key}-unused", wait.title, body, run.thread if run else None, exposed)
        if run and run.event_id and not run.is_parked:
            self._events.clear(run)
        self._table.update(wait.key, lambda each: each.become("over"))


class WaitingEvents:
    """The line on a parked run's event."""

    def __init__(self, calendar: Calendar, tasks: TaskReader, writer: EventWriter, settings: Settings) -> None:
        self._calendar = calendar
        self._tasks = tasks
        self._writer = writer
        self._settings = settings

    def show(self, run: Run, wait: Wait) -> None:
        """Raises Ended when the event has been deleted, moved or edited."""
        event = self._tasks.fetch(run).event
        stamp = own_stamp(event)
        if stamp is None or stamp.run != run.id:  # or the run has ended this very moment
            self._write(event, self._settings.translate(wait.as_reason(self._settings)))

    def clear(self, run: Run) -> None:
        event = self._calendar.get(run.event_id)
        if event and not event.deleted:
            self._write(event, "")

    def _write(self, event: Event, words: str) -> None:
        with suppress(Stale, Rejected):  # the page and `morrow why` still say it, and the next reading tries again
            self._writer.show_waiting(event, words)
