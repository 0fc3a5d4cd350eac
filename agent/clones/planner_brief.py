"""What the planner reads. It is never exposed: of outside text it sees only that it is there."""

from datetime import date, timedelta
from decimal import Decimal
from statistics import median

from agent.agenda.listing import event_line
from agent.agenda.slots import slots_of
from agent.clones.briefs import memories_about
from agent.clones.budget import background_cap
from agent.clones.prompting import render
from agent.core.clock import day_span
from agent.core.errors import Rejected
from agent.core.run import Run
from agent.knowledge.layout import GOALS
from agent.runs.plans import planned_events
from agent.text.strings import escape_markdown, one_line
from agent.wiring import Services

_LINES_A_LIST = 300
_FURTHEST_BACK = timedelta(days=7)


def planner_system(services: Services) -> str:
    settings = services.settings
    late = round(settings.loop.late.total_seconds() / 60)
    skills = services.skills.offered()
    return render("planner_system", services, toolsets=sorted(settings.toolsets), late=late, skills=skills)


def planner_opening(services: Services, day: date, *, tell: bool = True) -> str:
    """With `tell`, the owner hears of whatever could not be read."""
    settings, now = services.settings, services.clock()
    notes = services.vault.planning_notes()
    appointments, unreadable = _appointments(services, day)
    if tell:
        _tell_about(services, notes.has_goals, [*notes.problems, *unreadable])
    recent = services.ledger.ended(now - _FURTHEST_BACK, limit=5000)
    last_plan = next((run.opened for run in recent if run.trigger == "plan" and run.outcome == "done"), None)
    since = min(last_plan, now - timedelta(days=1)) if last_plan else now - _FURTHEST_BACK
    work = [run for run in recent if run.ended and run.ended >= since and not run.day and not run.quiet]
    work = [run for run in work if run.grant.origin != "outsider" and run.lane != "control"]
    costs = [run.cost for run in recent if run.trigger == "planned" and run.cost]
    held = services.calendar.events(*day_span(day, settings.zone))
    lists = {
        "Failed, missed or skipped since the last plan": [_run_line(run) for run in work if run.outcome != "done"],
        "What the owner asked for": [_run_line(run) for run in work if run.outcome == "done" and run.for_owner],
        "Done since the last plan": [_run_line(run) for run in work if run.outcome == "done" and not run.for_owner],
        "What the owner moved or deleted": [
            line for each in sorted({services.today(), day}) for line in _edits(services, each)
        ],
        "The day already holds": [event_line(event, settings.zone) for event in held],
        "The owner's appointments": appointments,
        "You remember": memories_about(
            services, " ".join(text for _, text in notes.sections) or "plan preferences 计划"
        ),
    }
    return render(
        "planner",
        services,
        day=day,
        slots=[name for name, start in slots_of(day, settings).items() if start > now] or ["none"],
        slot_minutes=settings.plan.slot_minutes,
        budget=_budget(services, day),
        usual=median(costs) if costs else None,
        notes=notes,
        lists={heading: _bounded(lines) for heading, lines in lists.items()},
    )


def _tell_about(services: Services, has_goals: bool, problems: list[str]) -> None:
    week = timedelta(days=7)
    if not has_goals:
        path = f"vault/{GOALS}"
        text = services.settings.say(
            f"The planner found no goals. Write some in `{path}`, in Morrow's home.",
            f"规划时没有找到目标。请写在 Morrow 主目录的 `{path}` 中。",
        )
        services.notices.tell("no-goals", text, quiet_for=week)
    for problem in problems:
        services.notices.tell(f"planner:{problem}", escape_markdown(problem), quiet_for=week)


def _run_line(run: Run) -> str:
    title = "(a title from outside)" if run.outside_title else one_line(run.title)
    # A command's output may be anything that it fetched.
    said = (
        ""
        if run.grant.exposed or run.outside_title or run.lane == "command"
        else one_line(run.error or run.result, 120)
    )
    link = f"[{run.answer_note}]" if run.answer_note else ""
    return " ".join(part for part in (f"{run.outcome}: {title}", said and f"— {said}", link) if part)


def _edits(services: Services, day: date) -> list[str]:
    written = services.progress.effects(f"plan:{day}")
    events = {event.id: event for event in planned_events(services, day)} if written else {}
    slots, lines = slots_of(day, services.settings), []
    for event_id, effect in written.items():
        event = events.get(event_id)
        if event is None or event.deleted or event.start is None:
            lines.append(f"deleted: {effect.summary} ({day} {effect.result})")
        elif event.start != slots.get(effect.result):
            moved = event.start.astimezone(services.settings.zone)
            lines.append(f"moved: {effect.summary} ({day} {effect.result}, now {moved:%Y-%m-%d %H:%M})")
    return lines


def _appointments(services: Services, day: date) -> tuple[list[str], list[str]]:
    """The day's appointments, and a line for each calendar that cannot be read."""
    settings, lines, unreadable = services.settings, [], []
    for calendar_id, calendar in services.other_calendars.items():
        try:
            events = calendar.events(*day_span(day, settings.zone))
        except Rejected as refusal:
            unreadable.append(
                settings.say(
                    f"The calendar {calendar_id} (google.read_calendars) cannot be read: {refusal}",
                    f"无法读取日历 {calendar_id}（google.read_calendars）：{refusal}",
                )
            )
        else:
            lines += [event_line(event, settings.zone) for event in events]
    return lines, unreadable


def _budget(services: Services, day: date) -> Decimal:
    left_today = background_cap(services) - services.spend.of_day(day, "background")
    return max(Decimal(0), min(left_today, services.settings.budget.monthly_usd - services.spend.of_month(day)))


def _bounded(lines: list[str]) -> list[str]:
    rest = len(lines) - _LINES_A_LIST
    return [*lines[:_LINES_A_LIST], f"and {rest} more"] if rest > 0 else lines
