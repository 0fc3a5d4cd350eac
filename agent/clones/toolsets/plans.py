"""Asking for a day's plan. Only a run that answers the owner's own message has this tool."""

from datetime import timedelta
from typing import Literal

from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.clock import Clock
from agent.core.run import stable_key
from agent.knowledge.vault import Vault
from agent.runs.plans import Plans
from agent.text.catalog import reason


class PlanTools:
    def __init__(self, plans: Plans, vault: Vault, clock: Clock) -> None:
        self._vault = vault
        self._plans = plans
        self._clock = clock

    def lacks_goals(self) -> bool:
        return not self._vault.planning_notes().has_goals

    # The planner is given only the date, so nothing that this run has read can steer it.
    @tool(reads="own")
    def plan_day(self, clone: Clone, day: Literal["tomorrow", "today"] = "tomorrow") -> str:
        """Have the planner fill a day now, if the owner asks or agrees."""
        date = clone.attempt.settings.date_at(self._clock()) + timedelta(days=day == "tomorrow")

        def request() -> str:
            self._plans.request(date)
            return f"The plan for {date} is being made. Its tasks appear on the calendar in a minute or so."

        summary = reason("effects.asked_to_plan", day=str(date))
        return clone.attempt.once(stable_key(clone.run.keys, "plan", day), "plan", summary, request)
