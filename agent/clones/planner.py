"""The planner: the only writer of a day's agenda."""

from datetime import date, datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, Field, SkipValidation, ValidationError

from agent.agenda.directives import read_directives
from agent.agenda.markers import PLAN, Provenance, provenance_of, provenance_properties
from agent.agenda.sanitiser import sanitise
from agent.agenda.slots import occupant, slot_event_id, slots_of
from agent.agenda.task import directed
from agent.agenda.writer import check_wording
from agent.clones.clone import ROOT, Brief, Clone, Tree, saved_conversation
from agent.clones.conversation import Ending
from agent.clones.planner_brief import planner_opening, planner_system
from agent.clones.tool import faults, tool
from agent.clones.toolsets.general import read_more
from agent.core.calendar import Event
from agent.core.clock import day_span, parse_time_of_day
from agent.core.errors import InputError, Rejected
from agent.core.grant import PLANNER
from agent.core.log import log_and_continue
from agent.core.run import stable_key
from agent.knowledge.layout import DAYS
from agent.runs.attempt import Attempt
from agent.runs.interrupts import Ended
from agent.runs.plans import planned_events
from agent.store.progress import Effect
from agent.text.strings import escape_markdown, one_line

_MAX_TOKENS = 32_000  # 228 tasks in one call, and the thinking before it
_TASKS_A_CALL = 1500


class Slot(BaseModel):
    start: str
    minutes: Annotated[int, Field(ge=1, le=1440)] = 0
    title: str
    description: str = ""


@tool
def plan_tasks(clone: Clone, tasks: list[SkipValidation[Slot]]) -> str:
    """Put tasks on the day. start is HH:MM on a free slot; minutes defaults to one slot. Good tasks are kept and the
    others are named. Call it as often as you need."""
    if len(tasks) > _TASKS_A_CALL:
        raise InputError(f"One call takes {_TASKS_A_CALL} tasks at most.")
    day = _Day(clone)
    problems, refusal = [], None
    for number, given in enumerate(tasks, 1):
        try:
            day.fill(slot := Slot.model_validate(given))
        except ValidationError as error:
            problems.append(f"task {number}: {faults(error)}")
        except (InputError, Rejected) as error:
            problems.append(f"{one_line(slot.start, 20)}: {error}")
            refusal = error if isinstance(error, Rejected) else refusal
    if refusal and not _written_by(clone.attempt):  # no rewording mends that, and it must not pass for a quiet day
        reason = clone.settings.say("The calendar refused the plan: ", "日历拒绝写入计划：")
        raise Ended("failed", f"{reason}{refusal}")
    return "\n".join([f"Kept {len(tasks) - len(problems)} of {len(tasks)}.", *problems])


class _Day:
    """The day as it stands when a call begins, and as that call fills it."""

    def __init__(self, clone: Clone) -> None:
        self._clone, self._attempt, services = clone, clone.attempt, clone.services
        day = clone.attempt.run.day
        assert day is not None
        self._day = day
        self._slots = slots_of(day, clone.settings)
        planned = planned_events(services, day)
        listed = services.calendar.events(*day_span(day, clone.settings.zone), deleted=True)
        self._events = {event.id: event for event in (*planned, *listed)}
        self._written = clone.attempt.effects()
        run_id = clone.attempt.run.id
        self._earlier_titles = {effect.summary.casefold() for effect in self._written.values() if effect.run != run_id}
        self._earlier_titles |= {each.title.casefold() for each in planned if _parent(each) != run_id}
        for name, (minutes, title) in clone.conversation.previewed.items():
            self._pretend(name, minutes, title)

    def fill(self, slot: Slot) -> None:
        settings, title = self._clone.settings, one_line(slot.title, 1000)
        name = f"{parse_time_of_day(slot.start):%H:%M}"
        if name not in self._slots:
            raise InputError(f"not a slot. They start every {settings.plan.slot_minutes} minutes inside the window.")
        check_wording(title, slot.description)
        directed(PLANNER, read_directives(sanitise(slot.description).text)[0], settings)
        event_id, minutes = slot_event_id(self._day, name), slot.minutes or settings.plan.slot_minutes
        start, end = self._slots[name], self._slots[name] + timedelta(minutes=minutes)
        event = self._events.get(event_id)
        if not (event and _parent(event) == self._attempt.run.id and event.title == title):  # else: a resumed call
            self._check_free(event_id, title, start, end)
            if self._attempt.run.trigger == "preview":
                self._clone.conversation.previewed[name] = minutes, title
                return self._pretend(name, minutes, title)
            event = self._write(event_id, title, slot.description, (start, end))
        self._attempt.record(event_id, Effect(kind="planned", summary=title, result=name))

    def _check_free(self, event_id: str, title: str, start: datetime, end: datetime) -> None:
        event = self._events.get(event_id)
        if start <= self._clone.services.clock():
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
        event = self._events[event_id] = self._clone.services.writer.create(
            event_id, title, description, span, properties
        )
        if event.deleted:
            raise InputError("the owner deleted what was planned here. Leave it.")
        return event

    def _pretend(self, name: str, minutes: int, title: str) -> None:
        start = self._slots[name]
        self._events[name] = Event(
            name, title, start=start, end=start + timedelta(minutes=minutes), organized_here=True
        )


def _written_by(attempt: Attempt) -> dict[str, Effect]:
    return {key: effect for key, effect in attempt.effects().items() if effect.run == attempt.run.id}


def _parent(event: Event) -> str:
    provenance = provenance_of(event)
    return provenance.parent if provenance else ""


async def plan(tree: Tree, day: date) -> Ending:
    attempt, services = tree.attempt, tree.attempt.services
    if not attempt.run.started and not any(
        slot > services.clock() for slot in slots_of(day, attempt.settings).values()
    ):
        return Ending(done=True, text=attempt.settings.say("The day has no slot left.", "这一天已没有剩余的时段。"))
    brief = Brief(
        path=ROOT,
        tier="deep",
        toolsets=frozenset(),
        system=lambda: planner_system(services),
        opening=lambda: planner_opening(services, day, tell=attempt.run.trigger != "preview"),
        tools=(plan_tasks, read_more),
        max_tokens=_MAX_TOKENS,
    )
    ending = await tree.start(tree, brief)
    if not ending.done:
        return ending
    if attempt.run.trigger == "preview":
        saved = saved_conversation(attempt, brief)
        return _summary(
            attempt, {name: title for name, (_, title) in (saved.previewed if saved else {}).items()}, ending
        )
    mine = _written_by(attempt)
    unlisted = mine.keys() - {event.id for event in planned_events(services, day)}
    if lost := [event_id for event_id in unlisted if services.calendar.get(event_id) is None]:
        reason = attempt.settings.say(
            f"{len(lost)} of the day's events could not be read back from the calendar.",
            f"当天有 {len(lost)} 个日程无法从日历读回。",
        )
        return Ending(done=False, text=reason)
    summary = _summary(attempt, {effect.result: effect.summary for effect in mine.values()}, ending)
    with log_and_continue("writing the day's note", run=attempt.run.id):
        note = f"## {attempt.run.title}\n\n{services.redact(summary.text)}\n"
        services.vault.append(f"{DAYS}{day}.md", note, key=stable_key(attempt.run.id, "reasons"), exposed=False)
    return summary


def _summary(attempt: Attempt, titles: dict[str, str], ending: Ending) -> Ending:
    count = len(titles)
    heading = attempt.settings.say(f"{count} task{'s' * (count != 1)} planned.", f"计划了 {count} 项任务。")
    lines = "\n".join(f"- {name} {escape_markdown(title)}" for name, title in sorted(titles.items()))
    return Ending(done=True, text="\n\n".join(part for part in (heading, ending.text, lines) if part))
