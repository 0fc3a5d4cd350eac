"""The planner's one tool."""

from collections.abc import Set
from datetime import date, datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, Field, SkipValidation, ValidationError

from agent.agenda.markers import PLAN, Provenance, provenance_of, provenance_properties
from agent.agenda.slots import occupant, slot_event_id, slots_of
from agent.agenda.task import check_task
from agent.agenda.writer import EventWriter
from agent.clones.clone import Clone
from agent.clones.tool import describe_errors, tool
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock, day_span, parse_time_of_day
from agent.core.errors import InputError, Rejected
from agent.core.grant import PLANNER
from agent.runs.attempt import Attempt
from agent.runs.interrupts import Ended
from agent.runs.plans import Plans
from agent.store.progress import Effect
from agent.text.catalog import reason
from agent.text.strings import one_line

_TASKS_A_CALL = 1500


class Slot(BaseModel):
    start: str
    minutes: Annotated[int, Field(ge=1, le=1440)] = 0
    title: str
    description: str = ""


class PlannerTools:
    def __init__(self, calendar: Calendar, writer: EventWriter, plans: Plans, clock: Clock) -> None:
        self._calendar = calendar
        self._writer = writer
        self._plans = plans
        self._clock = clock

    @tool(reads="own")
    def plan_tasks(self, clone: Clone, tasks: list[SkipValidation[Slot]]) -> str:
        """Put tasks on the day. start is HH:MM on a free slot; minutes defaults to one slot. Good tasks are kept and
        the others are named. Call it as often as you need."""
        if len(tasks) > _TASKS_A_CALL:
            raise InputError(f"One call takes {_TASKS_A_CALL} tasks at most.")
        day = clone.run.day
        assert day is not None
        planned = self._plans.planned_events(day)
        listed = self._calendar.events(*day_span(day, clone.attempt.settings.zone), deleted=True)
        agenda = _DayAgenda(clone, day, planned, listed, self._writer, self._clock)
        problems, refusal = [], None
        for number, given in enumerate(tasks, 1):
            try:
                agenda.fill(slot := Slot.model_validate(given))
            except ValidationError as error:
                problems.append(f"task {number}: {describe_errors(error)}")
            except (InputError, Rejected) as error:
                problems.append(f"{one_line(slot.start, 20)}: {error}")
                refusal = error if isinstance(error, Rejected) else refusal
        if refusal and not written_by(clone.attempt):  # no rewording fixes that, and it must not pass for a quiet day
            raise Ended("failed", reason("clones.plan_refused", cause=str(refusal)))
        return "\n".join([f"Kept {len(tasks) - len(problems)} of {len(tasks)}.", *problems])

    def count_others(self, day: date, event_ids: Set[str]) -> int:
        """How many tasks from the day's other plans still stand."""
        return sum(not event.deleted and event.id not in event_ids for event in self._plans.planned_events(day))

    def count_missing(self, day: date, event_ids: Set[str]) -> int:
        """How many of the events that were written cannot be read back."""
        unlisted = event_ids - {event.id for event in self._plans.planned_events(day)}
        return sum(self._calendar.get(event_id) is None for event_id in unlisted)


def written_by(attempt: Attempt) -> dict[str, Effect]:
    """The slots that this run filled, by event id. Other plans for the same day share its effects."""
    return {key: effect for key, effect in attempt.effects().items() if effect.run == attempt.run.id}


class _DayAgenda:
    """The day as it stands when a call begins, and as that call fills it."""

    def __init__(
        self, clone: Clone, day: date, planned: list[Event], listed: list[Event], writer: EventWriter, clock: Clock
    ) -> None:
        self._attempt = clone.attempt
        self._previewed = clone.conversation.previewed
        self._day = day
        self._writer = writer
        self._clock = clock
        self._slots = slots_of(day, clone.attempt.settings)
        self._events = {event.id: event for event in (*planned, *listed)}
        self._written = clone.attempt.effects()
        self._earlier_titles = {each.summary.casefold() for each in self._written.values() if each.run != clone.run.id}
        self._earlier_titles |= {each.title.casefold() for each in planned if _parent(each) != clone.run.id}
        for name, (minutes, title) in self._previewed.items():
            self._occupy_in_preview(name, minutes, title)

    def fill(self, slot: Slot) -> None:
        settings, title = self._attempt.settings, one_line(slot.title, 1000)
        name = f"{parse_time_of_day(slot.start):%H:%M}"
        if name not in self._slots:
            raise InputError(f"not a slot. They start every {settings.plan.slot_minutes} minutes inside the window.")
        check_task(PLANNER, title, slot.description, settings)
        event_id, minutes = slot_event_id(self._day, name), slot.minutes or settings.plan.slot_minutes
        start, end = self._slots[name], self._slots[name] + timedelta(minutes=minutes)
        event = self._events.get(event_id)
        if not (event and _parent(event) == self._attempt.run.id and event.title == title):  # else: a resumed call
            self._check_free(event_id, title, start, end)
            if self._attempt.run.trigger == "preview":
                self._previewed[name] = minutes, title
                return self._occupy_in_preview(name, minutes, title)
            event = self._write(event_id, title, slot.description, (start, end))
        self._attempt.record(event_id, Effect(kind="planned", summary=title, result=name))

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

    def _write(self, event_id: str, title: str, description: str, span: tuple[datetime, datetime]) -> Event:
        self._attempt.before_effect()
        provenance = Provenance(event=event_id, trigger="planned", grant=PLANNER, parent=self._attempt.run.id)
        properties = provenance_properties(provenance) | {PLAN: str(self._day)}
        event = self._events[event_id] = self._writer.create(event_id, title, description, span, properties)
        if event.deleted:
            raise InputError("the owner deleted what was planned here. Leave it.")
        return event

    def _occupy_in_preview(self, name: str, minutes: int, title: str) -> None:
        start = self._slots[name]
        self._events[name] = Event(
            name, title, start=start, end=start + timedelta(minutes=minutes), organized_here=True
        )


def _parent(event: Event) -> str:
    provenance = provenance_of(event)
    return provenance.parent if provenance else ""
