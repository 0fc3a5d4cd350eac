"""The calendar sense: open a run for every event that has come due, and end those that are too late."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from agent.agenda.listing import is_outside
from agent.agenda.markers import edition_of, provenance_of
from agent.agenda.sanitiser import clean_title
from agent.core.calendar import Event
from agent.core.errors import InputError, Outage
from agent.core.grant import LEAST
from agent.core.log import describe, log, log_and_continue
from agent.core.run import Run, task_id
from agent.runs.interrupts import Ended
from agent.runs.reread import following, reread_task, too_late
from agent.text.strings import escape_markdown
from agent.wiring import Services

LONGEST_LOOK_BACK = timedelta(days=7)
_MARGIN = timedelta(seconds=1)  # both ends of a listing are exclusive
_SEEN_UNTIL = "calendar:seen-until"


def sense_calendar(services: Services) -> None:
    now, floor = services.clock(), earliest(services)
    # At least `late`: an event may have been made, or dragged, into the recent past.
    since = max(floor, min(services.flags.value_as_time(_SEEN_UNTIL) or floor, now - services.settings.loop.late))
    events = services.calendar.events(min(since, now) - _MARGIN, now + _MARGIN)
    complete = open_due(services, events, now)
    if complete:
        services.flags.set(_SEEN_UNTIL, now.isoformat())
    _review_owed(services, {event.id: event for event in events})
    if not complete:  # with no run for it, nothing else would turn health red
        raise InputError("A due event could not be opened. The log names it.")


def earliest(services: Services) -> datetime:
    now = services.clock()
    return max(now - LONGEST_LOOK_BACK, services.state.installed(now) - services.settings.loop.late)


def open_due(services: Services, events: Sequence[Event], seen: datetime) -> bool:
    """False when an event could not be judged and must be looked at again."""
    floor = earliest(services)
    timed = (event for event in events if not (event.all_day or event.deleted or event.recurs))
    due = [(event, event.start) for event in timed if event.start and floor <= event.start <= seen]
    roots = [task_id(_timer_series(event) or event.id, start) for event, start in due]
    complete = True
    for (event, start), root, known in zip(due, roots, services.ledger.many(roots), strict=True):
        try:
            _open(services, event, start, root, known and services.ledger.latest(known), seen)
        except Exception as error:
            log.warning("an event could not be opened", run=root, error=describe(error))
            complete = False
    return complete


def _timer_series(event: Event) -> str:
    provenance = provenance_of(event) if event.series_id else None
    return event.series_id if provenance and provenance.trigger != "planned" else ""


def _open(services: Services, event: Event, start: datetime, root: str, last: Run | None, seen: datetime) -> None:
    if last and not _reopens(last, event, seen):
        return
    if event.series_id and _is_repeat(services, event, start, root):
        return
    provenance = provenance_of(event)
    run = Run(
        id=f"{root}:next" if last else root,
        root=root,
        keys=root,
        title=clean_title(event.title[:1000]),
        trigger=provenance.trigger if provenance else "calendar",
        lane="task",
        grant=LEAST,
        due=start,
        opened=seen,
        late_at=start + services.settings.loop.late,
        outside_title=is_outside(event),
        event_id=event.id,
        edition=edition_of(event),
    )
    try:
        run = run.but(**_judged(services, run, event))
    except Outage:
        raise
    except Exception as error:  # owed all the same: its attempts are counted, and it gets an outcome
        log.warning("an event could not be read", run=root, error=describe(error))
    if last:
        services.ledger.reopen(last, run)
    else:
        services.ledger.open(run)


def _is_repeat(services: Services, instance: Event, start: datetime, root: str) -> bool:
    """Making an event recurring gives it a new id, which must not run it again. A timer fires only once at all."""
    if not _timer_series(instance):
        single = services.ledger.get(task_id(instance.series_id, start))
        return single is not None and services.ledger.latest(single).outcome not in ("cancelled", "refused")
    if services.flags.get(f"repeat:{root}"):
        return True
    series = services.calendar.get(instance.series_id)
    if series and series.start == instance.original_start:
        return False
    title = escape_markdown(instance.title)
    text = services.settings.say(
        f"“{title}” is a timer and fires once, so its repeats do not run. To repeat it, make a new recurring event.",
        f"“{title}”是只执行一次的定时任务，其重复不会运行。如需重复，请新建重复日程。",
    )
    services.notices.tell(f"repeats:{instance.series_id}", text, exposed=is_outside(instance))
    services.flags.set(f"repeat:{root}", keep=LONGEST_LOOK_BACK)
    return True


def _reopens(last: Run, event: Event, seen: datetime) -> bool:
    if last.ended is None or last.ended > seen:
        return False
    return last.outcome == "cancelled" or (last.outcome == "refused" and last.edition != edition_of(event))


def _judged(services: Services, run: Run, event: Event | None) -> dict[str, object]:
    now = services.clock()
    try:
        changes = following(run, reread_task(services, run, event), now)
    except Ended as ended:
        return ended.changes(now)
    current = run.but(**changes)
    # While paused nothing is missed yet: on resuming, the missed tasks share one mail.
    if current.is_too_late(now) and (current.lane == "command" or not services.pause.is_on()):
        return changes | too_late(current, services.settings).changes(now)
    return changes


def _review_owed(services: Services, listed: dict[str, Event]) -> None:
    """End waiting runs that are too late or no longer wanted. That takes no slot and no model."""
    now, paused = services.clock(), services.pause.is_on()
    for run in services.ledger.owed("task"):
        event = listed.get(run.event_id)
        late = run.is_too_late(now) and not paused
        if not (late or (event and run.opened < now - services.settings.tick / 2)):
            continue
        with log_and_continue("reviewing a run", run=run.id):
            try:
                changes = _judged(services, run, event or services.calendar.get(run.event_id))
            except Exception as error:
                if isinstance(error, Outage) or not late:
                    raise
                changes = too_late(run, services.settings).changes(now)  # nothing else would ever end it
            if "outcome" in changes:
                services.ledger.change_unleased(run, **changes)
            elif late or changes["edition"] != run.edition:
                # The attempt will meet the edit itself, and start its conversation again.
                services.ledger.change_unleased(run, late_at=changes["late_at"], not_before=None)
