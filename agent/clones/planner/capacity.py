"""What a day can afford. These are estimates for planning: the budget itself is enforced as tasks run."""

from datetime import date
from decimal import Decimal
from statistics import median

from agent.agenda.listing import is_outside
from agent.clones.budget import Budget
from agent.clones.planner.results import FURTHEST_BACK
from agent.core.calendar import Event
from agent.core.clock import Clock
from agent.core.settings import Settings
from agent.store.ledger import Ledger

_FIRST_GUESS = Decimal("0.05")  # dollars for a task


class DayCapacity:
    def __init__(self, budget: Budget, ledger: Ledger, settings: Settings, clock: Clock) -> None:
        self._budget = budget
        self._ledger = ledger
        self._settings = settings
        self._clock = clock

    def dollars(self, day: date) -> Decimal:
        return self._budget.left_for_background(day)

    def usual_cost(self) -> Decimal:
        if self._settings.models_for("deep")[0].provider.free:
            return Decimal(0)
        recent = self._ledger.ended(self._clock() - FURTHEST_BACK, limit=5000)
        return median([run.cost for run in recent if run.trigger == "planned" and run.cost] or [_FIRST_GUESS])

    def tasks_to_add(self, day: date, planned: list[Event]) -> int:
        """How many more a second pass may add to a day that holds these. Those of earlier ones count."""
        added = sum(is_outside(event) for event in planned if not event.deleted)
        room, now = self._settings.plan.max_added - added, self._clock()
        if usual := self.usual_cost():
            ahead = sum(1 for event in planned if not event.deleted and event.start and event.start > now)
            room = min(room, int(self.dollars(day) / usual) - ahead)
        return max(0, room)
