"""The `calendar` toolset."""

from contextlib import suppress
from datetime import datetime, timedelta

from agent.agenda.directives import read_directives
from agent.agenda.listing import event_line, is_outside
from agent.agenda.markers import Provenance, provenance_of
from agent.agenda.sanitiser import sanitise
from agent.agenda.timers import LENGTH, TooManyGenerations
from agent.clones.clone import Clone
from agent.clones.links import check_target
from agent.clones.tool import tool
from agent.core.calendar import Event
from agent.core.clock import parse_moment
from agent.core.errors import InputError, Rejected
from agent.core.run import RETENTION, stable_key
from agent.runs.conditions import try_condition
from agent.text.strings import escape_markdown, one_line

TIMERS_A_RUN = 25
TIMERS_A_TIMER = 2  # so that a line of timers cannot multiply
_LONGEST_SPAN = timedelta(days=62)


@tool
def list_events(clone: Clone, start: str, end: str, details: bool = False) -> str:
    """Your tasks and the owner's appointments. details adds descriptions and others' titles."""
    settings = clone.settings
    span = parse_moment(start, settings.zone), parse_moment(end, settings.zone)
    if not timedelta(0) < span[1] - span[0] <= _LONGEST_SPAN:
        raise InputError(f"end must come after start, by {_LONGEST_SPAN.days} days at most.")
    lines = []
    for other, calendar in ((None, clone.services.calendar), *clone.services.other_calendars.items()):
        try:
            events = calendar.events(*span)
        except Rejected as refusal:
            if other is None:
                raise
            lines.append(f"The appointments in {other} cannot be read: {refusal}")
            continue
        for event in events:
            if details and is_outside(event):
                clone.attempt.expose()
            line = event_line(event, settings.zone, whole=details)
            lines.append(f"{line} ({'appointment' if other else f'task {event.id}'})")
            if details and event.description:
                with suppress(InputError):
                    lines.append(f"  {one_line(sanitise(event.description).text, 2000)}")
    return "\n".join(lines) or "No events."


@tool
def schedule_task(clone: Clone, title: str, start: str, description: str = "") -> str:
    """Set a once-only task for a fresh clone. start: ISO 8601, owner's time. If it has a target, begin description
    with `verify: URL contains "words"` or `only if: condition`."""
    attempt, services, run = clone.attempt, clone.services, clone.attempt.run
    moment = parse_moment(start, clone.settings.zone)
    title, description = services.redact(title), services.redact(description)
    key = stable_key(run.keys, "timer", title, moment, description)
    notify = attempt.task.notify or run.trigger == "ask" if attempt.task else True
    provenance = Provenance(event=key, trigger="timer", grant=clone.grant.handed_down(), parent=run.id, notify=notify)
    if services.timers.table.get(key) is None:
        _check_limits(clone, provenance, title, moment, description)
    finding = try_condition(description, clone.settings)
    if not finding and ("http://" in description or "https://" in description):
        finding = "It names a page but no condition: if that matters, cancel it and set it with verify:."
    when = f"{moment.astimezone(clone.settings.zone):%Y-%m-%d %H:%M}"

    def arm() -> str:
        services.timers.set(provenance, title, moment, description, run.thread)
        return f"Armed for {when}, as task {key}."

    armed = attempt.once(key, "timer", f"scheduled “{one_line(title)}” for {when}", arm)
    if (timer := services.timers.table.get(key)) and timer.state == "cancelled":
        raise InputError("Not armed: this very timer was deleted, and it stays deleted.")
    return f"{armed} {finding}"


def _check_limits(clone: Clone, provenance: Provenance, title: str, start: datetime, description: str) -> None:
    services, run = clone.services, clone.attempt.run
    try:
        services.timers.check(provenance, title, start, description)
    except TooManyGenerations:
        name = escape_markdown(run.title)
        text = clone.settings.say(
            f"“{name}” kept setting itself again and was stopped at the limit. To repeat it, make it a recurring event "
            "or a standing order.",
            f"“{name}”不断重新定时，已达上限而停止。如需重复，请建立重复日程或常设指令。",
        )
        services.notices.tell(f"generations:{run.root}", text, exposed=run.grant.exposed)
        raise
    if condition := read_directives(sanitise(description).text)[0].verify:
        check_target(clone, condition.url)
    limit = TIMERS_A_TIMER if run.grant.generation else TIMERS_A_RUN
    if not services.flags.admit(f"timers:{run.keys}", provenance.event, limit, RETENTION):
        raise InputError(f"This run may set {limit} timers at most.")


@tool
def change_task(clone: Clone, id: str, start: str) -> str:
    """Move a task; start "cancel" deletes it."""
    attempt, services, run = clone.attempt, clone.services, clone.attempt.run
    moment = None if start.strip().lower() == "cancel" else parse_moment(start, clone.settings.zone)

    def change() -> str:
        event = services.calendar.get(id) if id.strip() else None
        if event is None or event.deleted or event.start is None or event.end is None:
            return "That task is not on the calendar now."
        if event.id == run.event_id or event.recurs or event.all_day or not _may_change(clone, event):
            raise InputError("That task is not yours to change.")
        if moment is None:
            services.writer.cancel(event.id)
            services.timers.table.change(event.id, state="cancelled")
            return "Cancelled."
        # Moving a finished task runs it again, and two tasks could do that to each other for ever.
        if moment <= services.clock() or (event.start <= services.clock() and run.trigger not in ("mail", "ask")):
            raise InputError("Only a task that is still ahead can be moved, and only to a time that is still ahead.")
        services.writer.move(event, (moment, moment + max(event.end - event.start, LENGTH / 5)))
        services.timers.table.change(event.id, start=moment.replace(microsecond=0))
        return "Moved."

    summary = f"moved task {id} to {start}" if moment else f"cancelled task {id}"
    # Keyed by the call, so that moving a task back again is a new move. Repeating either is harmless.
    return attempt.once(stable_key(run.keys, "change", id, moment, clone.call_id), "change", summary, change)


def _may_change(clone: Clone, event: Event) -> bool:
    mine, provenance = clone.grant, provenance_of(event)
    if provenance and provenance.parent == clone.attempt.run.id:
        return True
    tools, usual = clone.brief.toolsets, frozenset(clone.settings.clones.default_tools)
    if mine.origin == "owner" and not mine.exposed and tools >= usual:
        return True
    if provenance is None:
        return False
    theirs = provenance.grant
    within = (usual if theirs.tools is None else theirs.tools) <= tools and mine.commands >= theirs.commands
    return within and theirs.exposed >= mine.exposed and (mine.origin == "owner" or theirs.origin == "planner")
