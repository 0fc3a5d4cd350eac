"""The audits: compare the ledger's timers with the calendar, which wins, and find tasks that the ticks passed by."""

from datetime import datetime, timedelta
from functools import partial

from agent.agenda.markers import KIND, own_stamp, provenance_of
from agent.agenda.timers import Timer, Timers
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock
from agent.core.errors import Rejected
from agent.core.grant import LEAST
from agent.core.log import log, log_and_continue
from agent.core.run import Outcome, Run
from agent.core.settings import Settings
from agent.pipeline.batches import process_each
from agent.pipeline.calendar_sense import CalendarSense
from agent.pipeline.look_back import LONGEST_LOOK_BACK
from agent.store.flags import Flags
from agent.store.ledger import Ledger
from agent.text.catalog import Reason, reason

TICKS_BETWEEN_AUDITS = 60
AUDITED = "audited"
_CHANGES_SEEN = "calendar:changes-seen"
_CLOCK_SKEW = timedelta(minutes=5)


class TimerAudit:
    def __init__(
        self, timers: Timers, calendar: Calendar, ledger: Ledger, sense: CalendarSense, settings: Settings, clock: Clock
    ) -> None:
        self._timers = timers
        self._table = timers.table
        self._calendar = calendar
        self._ledger = ledger
        self._sense = sense
        self._settings = settings
        self._clock = clock

    def reconcile(self) -> list[tuple[str, str]]:
        """Returns the id of each timer that differed, and what was done about it."""
        timers = self._table.open()
        found = self._calendar.events(self._clock() - LONGEST_LOOK_BACK, having=(KIND, "timer"), instances=False)
        listed = {event.id: event for event in found}
        differences: list[tuple[str, str]] = []

        def compare(timer: Timer) -> None:
            if difference := self._compare(timer, listed.get(timer.key) or self._calendar.get(timer.key)):
                differences.append((timer.key, difference))

        process_each(timers, compare, "reconciling a timer")
        differences += [(event.id, "unknown to the ledger: adopted") for event in found if self._adopt(event)]
        for timer_id, difference in differences:
            log.info("timer differs", timer=timer_id, difference=difference)
        return differences

    def reconcile_overdue(self) -> None:
        """Each tick, only for a timer that should have fired or been armed by now."""
        now = self._clock()
        timers = [timer for timer in self._table.open() if timer.state == "arming" or timer.start < now]
        for timer, run in zip(timers, self._ledger.many([timer.run_id for timer in timers]), strict=True):
            if run is None or run.outcome == "cancelled":
                with log_and_continue("reconciling a timer", timer=timer.key):
                    if difference := self._compare(timer, self._calendar.get(timer.key)):
                        log.info("timer differs", timer=timer.key, difference=difference)

    def record_cancelled(self, timer: Timer) -> None:
        """Record that a timer's event is gone."""
        self._record(timer, "cancelled", reason("agenda.timer_deleted"))
        self._table.update(timer.key, lambda each: each.become("cancelled"))

    def _compare(self, timer: Timer, event: Event | None) -> str:
        if timer.state == "arming" and not (event and event.deleted):
            return self._finish_arming(timer)
        if event is None:
            self._record(timer, "failed", reason("agenda.timer_vanished"))
            self._table.update(timer.key, lambda each: each.become("vanished"))
            return "vanished: reported"
        if event.deleted or event.all_day or event.start is None:
            self.record_cancelled(timer)
            return "deleted: cancelled"
        if event.start != timer.start:
            self._table.update(timer.key, partial(Timer.move, start=event.start, title=event.title))
            return "moved: followed"
        run = self._ledger.get(timer.run_id)
        if run and self._ledger.latest(run).outcome not in (None, "cancelled"):
            self._table.update(timer.key, lambda each: each.become("fired"))
        elif event.recurs and not timer.recurs:
            self._table.update(timer.key, Timer.mark_recurring)
            return "gained a recurrence: fires once"
        elif run is None and timer.start < self._sense.earliest():
            self._record(timer, "missed", reason("agenda.timer_too_old"))
            self._table.update(timer.key, lambda each: each.become("fired"))
            return "too old to run: missed"
        elif run is None and timer.start < self._clock():
            return self._catch_up(timer, event)
        return ""

    def _catch_up(self, timer: Timer, event: Event) -> str:
        """A timer that was created late, or dragged far back, lies before the start of the tick's listing."""
        seen = self._clock()
        first = self._calendar.instance(event.id, timer.start) if event.recurs else event
        if first and first.deleted:
            self.record_cancelled(timer)
            return "deleted: cancelled"
        if first:
            self._sense.open_due([first], seen)
        return ""

    def _finish_arming(self, timer: Timer) -> str:
        if self._clock() < timer.created + self._settings.lease:
            return ""  # whoever set it may still be writing it
        try:
            self._timers.arm(timer)
        except Rejected as refusal:
            self._record(timer, "failed", reason("agenda.timer_refused", cause=str(refusal)))
            return "never arrived, and was refused: reported"
        return "never arrived: created"

    def _adopt(self, event: Event) -> bool:
        provenance = provenance_of(event)
        if not provenance or not event.start or event.all_day or event.series_id or own_stamp(event):
            return False
        known = self._table.get(event.id)
        if event.start <= self._clock() or (known and known.is_open):
            return False
        self._timers.adopt(event, event.start, provenance.grant.exposed)
        return True

    def _record(self, timer: Timer, outcome: Outcome, cause: Reason) -> None:
        now = self._clock()
        run = Run(
            id=timer.run_id,
            root=timer.run_id,
            keys=timer.run_id,
            title=timer.title,
            trigger="timer",
            lane="task",
            grant=LEAST,
            due=timer.start,
            opened=now,
            outside_title=timer.exposed,
            event_id=timer.key,
        )
        self._ledger.open(run.end(outcome, cause, now))


class CalendarAudit:
    """Runs at start-up and every hour."""

    def __init__(
        self, calendar: Calendar, sense: CalendarSense, timers: TimerAudit, flags: Flags, tick: timedelta, clock: Clock
    ) -> None:
        self._calendar = calendar
        self._sense = sense
        self._timers = timers
        self._flags = flags
        self._tick = tick
        self._clock = clock

    def run(self) -> None:
        now = self._clock()
        self._timers.reconcile()
        if self._sense.open_due(self._changed_lately(now), now):
            self._flags.set(_CHANGES_SEEN, (now - _CLOCK_SKEW).isoformat(), LONGEST_LOOK_BACK)
        self._flags.set(AUDITED, keep=TICKS_BETWEEN_AUDITS * self._tick)

    def _changed_lately(self, now: datetime) -> list[Event]:
        """An event can appear with a start that the tick's listing has already left behind."""
        floor = self._sense.earliest()
        try:
            return self._calendar.events(floor, now, updated_since=self._flags.value_as_time(_CHANGES_SEEN))
        except Rejected:  # the calendar no longer knows what changed since then
            return self._calendar.events(floor, now)
