"""What each of the planner's passes is told. Only the second reads outside text."""

from collections.abc import Mapping, Sequence
from datetime import date

from agent.agenda.listing import event_line
from agent.agenda.slots import slots_of
from agent.clones.assignment import Opening
from agent.clones.instructions import Instructions
from agent.clones.planner.capacity import DayCapacity
from agent.clones.planner.history import WorkHistory
from agent.clones.planner.naming import Names
from agent.clones.planner.results import ExposedResult
from agent.clones.planner.sources import PlanningSources
from agent.clones.prompting import Prompts
from agent.clones.shown_urls import ShownUrls
from agent.core.clock import Clock
from agent.core.settings import Settings
from agent.knowledge.projects import Project, Projects

_LINES_A_LIST = 300
_PROJECTS = 30


class DayPrompt:
    """What both passes are told."""

    def __init__(
        self,
        prompts: Prompts,
        instructions: Instructions,
        sources: PlanningSources,
        history: WorkHistory,
        toolsets: Mapping[str, str],
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._render = prompts.render
        self._instructions = instructions
        self._sources = sources
        self._history = history
        self._toolsets = toolsets
        self._settings = settings
        self._clock = clock

    def opening(self, day: date, *, second_pass: bool, report_problems: bool, **values: object) -> Opening:
        notes, present = self._sources.read(day, report_problems=report_problems)
        query = self._render(
            "planner_second" if second_pass else "planner",
            day=day,
            slots=[name for name, start in slots_of(day, self._settings).items() if start > self._clock()] or ["none"],
            slot_minutes=self._settings.plan.slot_minutes,
            notes=notes,
            lists={heading: _bounded(lines) for heading, lines in (self._history.read(day) | present).items()},
            **values,
        )
        system = self._instructions.for_planner(self._toolsets, second_pass=second_pass)
        return Opening(system, query, second_pass, "\n".join(text for _, text in notes.sections))


class FirstPassPrompt:
    def __init__(self, day_prompt: DayPrompt, projects: Projects, capacity: DayCapacity) -> None:
        self._day_prompt = day_prompt
        self._projects = projects
        self._capacity = capacity

    def opening(self, day: date, *, report_problems: bool) -> Opening:
        projects = self._projects.all()
        return self._day_prompt.opening(
            day,
            second_pass=False,
            report_problems=report_problems,
            projects=_active(projects),
            ended=_bounded([project.name for project in projects if not project.is_active]),
            budget=self._capacity.dollars(day),
            usual=self._capacity.usual_cost(),
        )


class SecondPassPrompt:
    def __init__(
        self,
        day_prompt: DayPrompt,
        sources: PlanningSources,
        projects: Projects,
        names: Names,
        urls: ShownUrls,
        settings: Settings,
    ) -> None:
        self._day_prompt = day_prompt
        self._sources = sources
        self._projects = projects
        self._names = names
        self._urls = urls
        self._settings = settings

    def opening(self, day: date, results: Sequence[ExposedResult], room: int) -> Opening:
        projects = _active(self._projects.all())
        hidden = [event_line(event, self._settings.zone, whole=True) for event in self._sources.exposed_tasks(day)]
        texts = [*(result.text for result in results), *(project.text for project in projects if project.exposed)]
        return self._day_prompt.opening(
            day,
            second_pass=True,
            report_problems=False,
            hidden="\n".join(_bounded(hidden)),
            projects=projects,
            results=results,
            names=self._names,
            sources=self._urls.among("\n".join(texts)),
            room=room,
        )


def _active(projects: list[Project]) -> list[Project]:
    """Those that moved most recently, if there are too many."""
    active = [project for project in projects if project.is_active]
    return sorted(active, key=lambda project: project.moved or date.max, reverse=True)[:_PROJECTS]


def _bounded(lines: list[str]) -> list[str]:
    rest = len(lines) - _LINES_A_LIST
    return [*lines[:_LINES_A_LIST], f"and {rest} more"] if rest > 0 else lines
