"""Keep waiting runs in line with their events. Ending one here takes no slot and no model."""

from collections.abc import Mapping

from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock
from agent.core.errors import Outage
from agent.core.log import log_and_continue
from agent.core.pause import Pause
from agent.core.run import CLONE_LANES, Run
from agent.core.settings import Settings
from agent.runs.interrupts import Ended
from agent.runs.reread import TaskReader, follow_task, too_late
from agent.store.ledger import Ledger


class TaskReview:
    def __init__(
        self,
        ledger: Ledger,
        calendar: Calendar,
        tasks: TaskReader,
        pause: Pause,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._ledger = ledger
        self._calendar = calendar
        self._tasks = tasks
        self._pause = pause
        self._settings = settings
        self._clock = clock

    def updated(self, run: Run, event: Event | None) -> Run:
        """The run as its event now has it: ended if it is too late or no longer wanted."""
        now = self._clock()
        try:
            current = follow_task(run, self._tasks.read(run, event), now)
        except Ended as ended:
            return ended.apply(run, now)
        # While paused nothing is missed yet: on resuming, the missed tasks share one message.
        if current.is_too_late(now) and (current.lane not in CLONE_LANES or not self._pause.is_on()):
            return too_late(current).apply(current, now)
        return current

    def review_waiting(self, listed: Mapping[str, Event]) -> None:
        now, paused = self._clock(), self._pause.is_on()
        for run in self._ledger.owed("task"):
            event = listed.get(run.event_id)
            late = run.is_too_late(now) and not paused
            if late or (event and run.opened < now - self._settings.tick / 2):
                with log_and_continue("reviewing a run", run=run.id):
                    self._review(run, event, late=late)

    def _review(self, run: Run, event: Event | None, *, late: bool) -> None:
        try:
            updated = self.updated(run, event or self._calendar.get(run.event_id))
        except Exception as error:
            if isinstance(error, Outage) or not late:
                raise
            updated = too_late(run).apply(run, self._clock())  # nothing else would ever end it
        if updated.outcome:
            self._ledger.change_unleased(run, lambda _: updated)
        elif late or updated.edition != run.edition:
            # The attempt will meet the edit itself, and start its conversation again.
            self._ledger.change_unleased(run, lambda each: each.make_ready(updated.late_at))
