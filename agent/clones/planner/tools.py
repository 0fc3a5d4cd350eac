"""The planner's tools."""

from collections.abc import Iterator, Set
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, Field, SkipValidation, ValidationError

from agent.agenda.directives import Directives
from agent.agenda.markers import PLAN, Provenance, provenance_of, provenance_properties
from agent.agenda.slots import occupant, slot_event_id, slots_of
from agent.agenda.task import check_task, read_description
from agent.agenda.writer import EventWriter
from agent.clones.clone import Clone
from agent.clones.planner.capacity import DayCapacity
from agent.clones.tool import describe_errors, tool
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock, day_span, parse_time_of_day
from agent.core.errors import InputError, Rejected
from agent.core.run import Run
from agent.knowledge.projects import Projects
from agent.models.messages import Json
from agent.runs.attempt import Attempt
from agent.runs.interrupts import Ended
from agent.runs.plans import Plans
from agent.store.progress import Effect
from agent.text.catalog import reason
from agent.text.strings import escape_markdown, one_line

SECOND_PASS = "1"  # its clone's path
_TASKS_A_CALL = 1500
_LONGEST_ADDED = 120  # minutes, so that outside text cannot fill the day with one task


class Slot(BaseModel):
    start: str
    minutes: Annotated[int, Field(ge=1, le=1440)] = 0
    title: str
    description: str = ""


def _pages_to_verify(arguments: Json) -> Iterator[str]:
    for given in arguments["tasks"][:_TASKS_A_CALL]:
        with suppress(InputError, ValidationError):  # such a task is refused anyway
            if condition := _directives(Slot.model_validate(given)).verify:
                yield condition.url


def _directives(slot: Slot) -> Directives:
    return read_description(slot.description)[0]


class PlannerTools:
    def __init__(
        self,
        calendar: Calendar,
        writer: EventWriter,
        plans: Plans,
        projects: Projects,
        capacity: DayCapacity,
        clock: Clock,
    ) -> None:
        self._projects = projects
        self._capacity = capacity
        self._calendar = calendar
        self._writer = writer
        self._plans = plans
        self._clock = clock

    @tool(reads="own", opens=_pages_to_verify)
    def plan_tasks(self, clone: Clone, tasks: list[SkipValidation[Slot]]) -> str:
        """Put tasks on the day. start is HH:MM on a free slot; minutes defaults to one slot. Good tasks are kept and
        the others are named. Call it as often as you need."""
        if len(tasks) > _TASKS_A_CALL:
            raise InputError(f"One call takes {_TASKS_A_CALL} tasks at most.")
        day = clone.run.day
        assert day is not None
        planned = self._plans.planned_events(day)
        present = self._calendar.events(*day_span(day, clone.attempt.settings.zone_on(day)), deleted=True)
        room = self._capacity.tasks_to_add(day, planned) if clone.role.path == SECOND_PASS else None
        agenda = _DayAgenda(clone, day, planned, present, room, self._writer, self._projects, self._clock)
        problems, refusal = [], None
        for number, given in enumerate(tasks, 1):
            try:
                agenda.fill(slot := Slot.model_validate(given))
            except ValidationError as error:
                problems.append(f"task {number}: {describe_errors(error)}")
            except (InputError, Rejected) as error:
                problems.append(f"{one_line(slot.start, 20)}: {error}")
                refusal = error if isinstance(error, Rejected) else refusal
        # No rewording fixes a refusal, and it must not pass for a quiet day.
        if refusal and not written_by(clone.attempt, second_pass=room is not None):
            raise Ended("failed", reason("clones.plan_refused", cause=str(refusal)))
        return "\n".join([f"Kept {len(tasks) - len(problems)} of {len(tasks)}.", *problems])

    @tool(reads="own")
    def declare_short_day(self, clone: Clone) -> str:
        """Say that the day has few tasks, or none, on purpose. Give the reason in your last words."""
        clone.attempt.save(Run.declare_short)
        return "Noted. The day will not be filled up."

    def room_to_add(self, day: date) -> int:
        return self._capacity.tasks_to_add(day, self._plans.planned_events(day))

    def count_others(self, day: date, run_id: str) -> int:
        """How many tasks from the day's other plans still stand."""
        standing = (provenance_of(event) for event in self._plans.planned_events(day) if not event.deleted)
        return sum(provenance is not None and provenance.parent != run_id for provenance in standing)

    def count_missing(self, day: date, event_ids: Set[str]) -> int:
        """How many of the events that were written cannot be read back."""
        unlisted = event_ids - {event.id for event in self._plans.planned_events(day)}
        return sum(self._calendar.get(event_id) is None for event_id in unlisted)


def written_by(attempt: Attempt, *, second_pass: bool) -> dict[str, Effect]:
    """The slots that one pass of this run filled, by event id. Other plans for the same day share its effects."""
    mine = {key: effect for key, effect in attempt.effects().items() if effect.run == attempt.run.id}
    return {key: effect for key, effect in mine.items() if (effect.clone == SECOND_PASS) == second_pass}


def listed(titles: dict[str, str]) -> str:
    """`titles` are by slot."""
    return "\n".join(f"- {name} {escape_markdown(title)}" for name, title in sorted(titles.items()))


class _DayAgenda:
    """The day as it stands when a call begins, and as that call fills it. `room` is None in the first pass."""

    def __init__(
        self,
        clone: Clone,
        day: date,
        planned: list[Event],
        present: list[Event],
        room: int | None,
        writer: EventWriter,
        projects: Projects,
        clock: Clock,
    ) -> None:
        self._room = room
        self._projects = projects
        self._attempt = clone.attempt
        self._previewed = clone.conversation.previewed
        self._day = day
        self._writer = writer
        self._clock = clock
        self._slots = slots_of(day, clone.attempt.settings)
        self._events = {event.id: event for event in (*planned, *present)}
        self._written = clone.attempt.effects()
        self._earlier_titles = {each.summary.casefold() for each in self._written.values() if each.run != clone.run.id}
        self._earlier_titles |= {each.title.casefold() for each in planned if not self._is_mine(each)}
        for name, (minutes, title) in self._previewed.items():
            self._occupy_in_preview(name, minutes, title)

    def fill(self, slot: Slot) -> None:
        settings, title = self._attempt.settings, one_line(slot.title, 1000)
        name = f"{parse_time_of_day(slot.start):%H:%M}"
        if name not in self._slots:
            raise InputError(f"not a slot. They start every {settings.plan.slot_minutes} minutes inside the window.")
        check_task(self._attempt.run.grant, title, slot.description, settings)
        event_id, minutes = slot_event_id(self._day, name), slot.minutes or settings.plan.slot_minutes
        start, end = self._slots[name], self._slots[name] + timedelta(minutes=minutes)
        event = self._events.get(event_id)
        if not (event and self._is_mine(event) and event.title == title):  # else: a resumed call
            self._check_free(event_id, title, start, end)
            if self._attempt.run.trigger == "preview":
                self._previewed[name] = minutes, title
                return self._occupy_in_preview(name, minutes, title)
            project = _directives(slot).project
            if self._room is not None:
                self._check_addition(self._room, minutes, project)
            elif project:
                self._projects.start(project, settings.date_at(self._clock()))
            self._write(event_id, title, slot.description, (start, end))
        self._attempt.record(event_id, Effect(kind="planned", summary=title, result=name))

    def _is_mine(self, event: Event) -> bool:
        """Whether this very pass wrote it: the grant tells the two passes of a run apart."""
        provenance, run = provenance_of(event), self._attempt.run
        return provenance is not None and (provenance.parent, provenance.grant) == (run.id, run.grant)

    def _check_addition(self, room: int, minutes: int, project: str) -> None:
        if room <= 0:
            raise InputError("the day has no room or budget for more. Leave it.")
        if minutes > max(_LONGEST_ADDED, self._attempt.settings.plan.slot_minutes):
            raise InputError(f"an added task takes {_LONGEST_ADDED} minutes at most.")
        if project and self._projects.get(project) is None:
            raise InputError("there is no such project, and this pass cannot begin one. Leave the line out.")

    def _check_free(self, event_id: str, title: str, start: datetime, end: datetime) -> None:
        event = self._events.get(event_id)
        if start <= self._clock():
            raise InputError("already past.")
        if occupant(start, end, self._events.values()):
            raise InputError("taken by another task.")
        if event or event_id in self._written:
            raise InputError("the owner deleted or moved what was planned here. Leave it.")
        if title.casefold() in self._earlier_titles:
            raise InputError("this task was already planned for the day. Leave it.")

    def _write(self, event_id: str, title: str, description: str, span: tuple[datetime, datetime]) -> None:
        self._attempt.before_effect()
        run = self._attempt.run
        provenance = Provenance(event=event_id, trigger="planned", grant=run.grant, parent=run.id)
        properties = provenance_properties(provenance) | {PLAN: str(self._day)}
        event = self._events[event_id] = self._writer.create(event_id, title, description, span, properties)
        if event.deleted:
            raise InputError("the owner deleted what was planned here. Leave it.")
        if self._room is not None:
            self._room -= 1

    def _occupy_in_preview(self, name: str, minutes: int, title: str) -> None:
        start = self._slots[name]
        self._events[name] = Event(
            name, title, start=start, end=start + timedelta(minutes=minutes), organized_here=True
        )
