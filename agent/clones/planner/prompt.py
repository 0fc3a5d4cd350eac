"""What the planner reads. It is never exposed."""

from datetime import date, timedelta

from agent.agenda.appointments import Appointments, appointment_lines
from agent.agenda.listing import event_line
from agent.agenda.slots import slots_of
from agent.clones.assignment import Opening
from agent.clones.budget import Budget
from agent.clones.planner.history import WorkHistory
from agent.clones.prompting import Prompts
from agent.clones.toolsets.memory import trusted_memories
from agent.core.calendar import Calendar
from agent.core.clock import Clock, day_span
from agent.core.settings import Settings
from agent.knowledge.layout import GOALS
from agent.knowledge.memory import Memory
from agent.knowledge.planning import PlanningNotes
from agent.knowledge.skills import Skills
from agent.knowledge.vault import Vault
from agent.store.notices import Notices
from agent.text.strings import escape_markdown

_LINES_A_LIST = 300
_REMIND_AFTER = timedelta(days=7)


class PlanningSources:
    """The owner's notes, calendars and memories."""

    def __init__(
        self,
        vault: Vault,
        memory: Memory,
        calendar: Calendar,
        appointments: Appointments,
        notices: Notices,
        settings: Settings,
    ) -> None:
        self._vault = vault
        self._memory = memory
        self._calendar = calendar
        self._appointments = appointments
        self._notices = notices
        self._settings = settings

    def read(self, day: date, *, report_problems: bool) -> tuple[PlanningNotes, dict[str, list[str]]]:
        """The notes, and lists by heading. With `report_problems`, the owner hears of whatever could not be read."""
        zone, translate, notes = self._settings.zone, self._settings.translate, self._vault.planning_notes()
        # The plan does not wait for a calendar that is down, or it could be late.
        listing = self._appointments.between(*day_span(day, zone), wait=False)
        problems = [translate(problem) for problem in (*notes.problems, *listing.gaps)]
        if report_problems:
            if not notes.has_goals:
                text = translate("clones.no_goals", path=f"vault/{GOALS}")
                self._notices.tell("no-goals", text, quiet_for=_REMIND_AFTER)
            for problem in problems:
                self._notices.tell(f"planner:{problem}", escape_markdown(problem), quiet_for=_REMIND_AFTER)
        topics = " ".join(text for _, text in notes.sections) or "plan preferences 计划"
        return notes, {
            "The day already holds": [event_line(event, zone) for event in self._calendar.events(*day_span(day, zone))],
            "The owner's appointments": appointment_lines(listing, zone),
            "You remember": trusted_memories(self._memory, topics),
        }


class PlannerPrompt:
    def __init__(
        self,
        prompts: Prompts,
        sources: PlanningSources,
        history: WorkHistory,
        skills: Skills,
        budget: Budget,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._render = prompts.render
        self._sources = sources
        self._history = history
        self._skills = skills
        self._budget = budget
        self._settings = settings
        self._clock = clock

    def opening(self, day: date, *, report_problems: bool) -> Opening:
        settings = self._settings
        notes, present = self._sources.read(day, report_problems=report_problems)
        past, usual_cost = self._history.read(day)
        system = self._render(
            "planner_system",
            toolsets=sorted(settings.toolsets),
            late=round(settings.loop.late.total_seconds() / 60),
            skills=self._skills.offered(),
        )
        query = self._render(
            "planner",
            day=day,
            slots=[name for name, start in slots_of(day, settings).items() if start > self._clock()] or ["none"],
            slot_minutes=settings.plan.slot_minutes,
            budget=self._budget.left_for_background(day),
            usual=usual_cost,
            notes=notes,
            lists={heading: _bounded(lines) for heading, lines in (past | present).items()},
        )
        return Opening(system, query, outside_text=False)


def _bounded(lines: list[str]) -> list[str]:
    rest = len(lines) - _LINES_A_LIST
    return [*lines[:_LINES_A_LIST], f"and {rest} more"] if rest > 0 else lines
