"""Compare the timers that the ledger says are armed with what the calendar holds. The calendar wins."""

from datetime import datetime, timedelta

from agent.agenda.markers import KIND, birth_of, stamp_of
from agent.agenda.timers import Timer
from agent.core.calendar import Event
from agent.core.errors import Rejected
from agent.core.grant import LEAST
from agent.core.log import contained, log
from agent.core.run import Outcome, Run, task_id
from agent.pipeline.calendar_sense import LONGEST_LOOK_BACK, earliest, open_due
from agent.pipeline.rounds import each_of
from agent.runs.interrupts import Ended
from agent.runs.services import Services

TICKS_BETWEEN_AUDITS = 60
AUDITED = "audited"
_CHANGES_SEEN = "calendar:changes-seen"
_CLOCK_SKEW = timedelta(minutes=5)


def audit(services: Services) -> None:
    """At start-up and every hour."""
    now = services.clock()
    reconcile(services)
    # An event can surface with a start that the minute's look-back has already left behind.
    changed_since = services.flags.value_as_time(_CHANGES_SEEN)
    if (floor := earliest(services)) < now:
        events = services.calendar.events(floor, now, updated_since=changed_since)
        if open_due(services, events, now):
            services.flags.set(_CHANGES_SEEN, (now - _CLOCK_SKEW).isoformat(), LONGEST_LOOK_BACK)
    with contained("pruning traces"):
        services.records.prune_traces(now, services.settings.clones.trace_days)
    services.flags.set(AUDITED, keep=TICKS_BETWEEN_AUDITS * services.settings.tick)


def reconcile(services: Services) -> list[tuple[str, str]]:
    """Returns each timer that differed, and what was done about it."""
    timers = services.timers.table.open()
    found = services.calendar.events(services.clock() - LONGEST_LOOK_BACK, having=(KIND, "timer"), instances=False)
    listed = {event.id: event for event in found}
    differences: list[tuple[str, str]] = []

    def compare(timer: Timer) -> None:
        if difference := _compare(services, timer, listed.get(timer.key) or services.calendar.get(timer.key)):
            differences.append((timer.key, difference))

    each_of(timers, compare, "reconciling a timer")
    differences += [(event.id, "unknown to the ledger: adopted") for event in found if _adopt(services, event)]
    for timer_id, difference in differences:
        log.info("timer differs", timer=timer_id, difference=difference)
    return differences


def reconcile_overdue(services: Services) -> None:
    """Each tick, only for a timer that should have fired or been armed by now."""
    now = services.clock()
    timers = [timer for timer in services.timers.table.open() if timer.state == "arming" or timer.start < now]
    for timer, run in zip(timers, services.ledger.many([timer.run_id for timer in timers]), strict=True):
        if run is None or run.outcome == "cancelled":
            with contained("reconciling a timer", timer=timer.key):
                if difference := _compare(services, timer, services.calendar.get(timer.key)):
                    log.info("timer differs", timer=timer.key, difference=difference)


def _compare(services: Services, timer: Timer, event: Event | None) -> str:
    table, now = services.timers.table, services.clock()
    if timer.state == "arming" and not (event and event.deleted):
        return _finish_arming(services, timer, now)
    if event is None:
        _record(services, timer, "failed", "The timer vanished from the calendar without trace.")
        table.change(timer.key, state="vanished")
        return "vanished: reported"
    if event.deleted or event.all_day or event.start is None:
        cancel_timer(services, timer)
        return "deleted: cancelled"
    if event.start != timer.start:
        table.change(timer.key, start=event.start, title=event.title)
        return "moved: followed"
    if (run := services.ledger.get(timer.run_id)) and services.ledger.latest(run).outcome not in (None, "cancelled"):
        table.change(timer.key, state="fired")
    elif event.recurs and not timer.recurs:
        table.change(timer.key, recurs=True)
        return "gained a recurrence: fires once"
    elif run is None and timer.start < earliest(services):
        _record(services, timer, "missed", "Its time lies further back than Morrow looks.")
        table.change(timer.key, state="fired")
        return "too old to run: missed"
    return ""


def cancel_timer(services: Services, timer: Timer) -> None:
    """Record that a timer's event is gone."""
    _record(services, timer, "cancelled", "The timer was deleted.")
    services.timers.table.change(timer.key, state="cancelled")


def _finish_arming(services: Services, timer: Timer, now: datetime) -> str:
    if now < timer.created + services.settings.lease:
        return ""  # whoever set it may be at it still
    try:
        services.timers.arm(timer)
    except Rejected as refusal:
        _record(services, timer, "failed", f"The calendar refused the timer: {refusal}")
        return "never arrived, and was refused: reported"
    return "never arrived: created"


def _adopt(services: Services, event: Event) -> bool:
    birth, stamp = birth_of(event), stamp_of(event)
    if not birth or not event.start or event.series_id or (stamp and stamp.root == task_id(event.id, event.start)):
        return False
    known = services.timers.table.get(event.id)
    if event.start <= services.clock() or (known and known.is_open):
        return False
    services.timers.adopt(event, event.start, birth.grant.exposed)
    return True


def _record(services: Services, timer: Timer, outcome: Outcome, reason: str) -> None:
    now = services.clock()
    run = Run(
        id=timer.run_id,
        root=timer.run_id,
        keys=timer.run_id,
        title=timer.title,
        trigger="timer",
        lane="task",
        grant=LEAST,
        due=timer.start,
        opened=now,
        outside_title=timer.exposed,
        event_id=timer.key,
    )
    services.ledger.open(run.but(**Ended(outcome, reason).changes(now)))
