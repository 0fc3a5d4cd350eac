"""Open a day's plan run, and find the events that the planner has written for a day."""

from datetime import date, timedelta
from typing import Literal

from agent.agenda.markers import PLAN, provenance_of
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock, day_span
from agent.core.errors import InputError
from agent.core.grant import PLANNER
from agent.core.run import Run
from agent.core.settings import Settings
from agent.core.wakeups import Enqueue
from agent.store.ledger import Ledger
from agent.store.progress import Progress

FURTHEST = timedelta(days=366)
_RUN_IDS = {"plan": "plan:{}", "backfill": "plan:{}:backfill", "preview": "preview:{}"}


class Plans:
    def __init__(
        self, ledger: Ledger, progress: Progress, calendar: Calendar, settings: Settings, enqueue: Enqueue, clock: Clock
    ) -> None:
        self._ledger = ledger
        self._progress = progress
        self._calendar = calendar
        self._settings = settings
        self._enqueue = enqueue
        self._clock = clock

    def new_run(self, day: date, trigger: Literal["plan", "backfill", "preview"] = "plan") -> Run:
        run_id, now = _RUN_IDS[trigger].format(day), self._clock()
        return Run(
            id=run_id,
            root=run_id,
            keys=f"plan:{day}",  # shared, so that every plan for a date knows what the others wrote
            title=f"{trigger.capitalize()} {day}",
            trigger=trigger,
            lane="plan",
            grant=PLANNER,
            due=now,
            opened=now,
            late_at=day_span(day, self._settings.zone_on(day))[1],
            day=day,
        )

    def request(self, day: date | None = None) -> Run:
        """Plan a day now, tomorrow by default. A request for a plan that is still owed joins it."""
        run = self.ensure_owed(self.new_run(self._checked(day)))
        self._enqueue("wake", "")
        return run

    def request_preview(self, day: date | None = None) -> Run:
        """A plan that is only shown. It is still a run, so that the budget covers it."""
        return self.ensure_owed(self.new_run(self._checked(day), "preview"))

    def ensure_owed(self, fresh: Run) -> Run:
        """Open the run, join the one that is owed under its id, or reopen the one that has ended."""
        ledger = self._ledger
        if ledger.open(fresh):
            return fresh
        latest = ledger.latest(ledger.get(fresh.id) or fresh)
        if latest.outcome is None:
            return latest
        return ledger.reopen(latest, fresh) or ledger.latest(ledger.get(latest.id) or latest)

    def planned_events(self, day: date) -> list[Event]:
        """Wherever the owner has moved them, and deleted ones for as long as the calendar shows them."""
        events = self._calendar.events(having=(PLAN, str(day)), deleted=True, instances=False)
        return [event for event in events if event.deleted or provenance_of(event)]

    def count_planned(self, day: date) -> int:
        """The ledger adds the deleted events that the calendar has forgotten."""
        return len({event.id for event in self.planned_events(day)} | self._progress.effects(f"plan:{day}").keys())

    def _checked(self, day: date | None) -> date:
        today = self._settings.date_at(self._clock())
        if day and not today <= day <= today + FURTHEST:
            raise InputError(f"{day} cannot be planned: choose a date from {today} to {today + FURTHEST}.")
        return day or today + timedelta(days=1)
