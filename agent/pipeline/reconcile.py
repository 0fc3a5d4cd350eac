"""Compare the timers that the ledger says are armed with what the calendar holds. The calendar wins."""

from datetime import datetime, timedelta

from agent.agenda.markers import KIND, own_stamp, provenance_of
from agent.agenda.timers import Timer
from agent.core.calendar import Event
from agent.core.errors import Rejected
from agent.core.grant import LEAST
from agent.core.log import log, log_and_continue
from agent.core.run import Outcome, Run
from agent.pipeline.batches import process_each
from agent.pipeline.calendar_sense import LONGEST_LOOK_BACK, earliest, open_due
from agent.runs.interrupts import Ended
from agent.wiring import Services

TICKS_BETWEEN_AUDITS = 60
AUDITED = "audited"
_CHANGES_SEEN = "calendar:changes-seen"
_CLOCK_SKEW = timedelta(minutes=5)


def audit(services: Services) -> None:
    """At start-up and every hour."""
    now = services.clock()
    reconcile(services)
    if open_due(services, _changed_lately(services, now), now):
        services.flags.set(_CHANGES_SEEN, (now - _CLOCK_SKEW).isoformat(), LONGEST_LOOK_BACK)
    with log_and_continue("pruning traces"):
        services.records.prune_traces(now, services.settings.clones.trace_days)
    services.flags.set(AUDITED, keep=TICKS_BETWEEN_AUDITS * services.settings.tick)


def _changed_lately(services: Services, now: datetime) -> list[Event]:
    """An event can surface with a start that the minute's look-back has already left behind."""
    floor = earliest(services)
    try:
        return services.calendar.events(floor, now, updated_since=services.flags.value_as_time(_CHANGES_SEEN))
    except Rejected:  # Google answers 410 when it no longer knows what changed since then
        return services.calendar.events(floor, now)


def reconcile(services: Services) -> list[tuple[str, str]]:
    """Returns each timer that differed, and what was done about it."""
    timers = services.timers.table.open()
    found = services.calendar.events(services.clock() - LONGEST_LOOK_BACK, having=(KIND, "timer"), instances=False)
    listed = {event.id: event for event in found}
    differences: list[tuple[str, str]] = []

    def compare(timer: Timer) -> None:
        if difference := _compare(services, timer, listed.get(timer.key) or services.calendar.get(timer.key)):
            differences.append((timer.key, difference))

    process_each(timers, compare, "reconciling a timer")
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
            with log_and_continue("reconciling a timer", timer=timer.key):
                if difference := _compare(services, timer, services.calendar.get(timer.key)):
                    log.info("timer differs", timer=timer.key, difference=difference)


def _compare(services: Services, timer: Timer, event: Event | None) -> str:
    table, now, say = services.timers.table, services.clock(), services.settings.say
    if timer.state == "arming" and not (event and event.deleted):
        return _finish_arming(services, timer, now)
    if event is None:
        _record(
            services,
            timer,
            "failed",
            say("The timer vanished from the calendar without trace.", "定时任务从日历中消失了，没有留下记录。"),
        )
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
        _record(
            services,
            timer,
            "missed",
            say("Its time lies further back than Morrow looks.", "它的时间早于 Morrow 回看的范围。"),
        )
        table.change(timer.key, state="fired")
        return "too old to run: missed"
    elif run is None and timer.start < now:
        return _catch_up(services, timer, event)
    return ""


def _catch_up(services: Services, timer: Timer, event: Event) -> str:
    """A timer that was created late, or dragged far back, lies behind the calendar sense's look-back."""
    seen = services.clock()
    first = services.calendar.instance(event.id, timer.start) if event.recurs else event
    if first and first.deleted:
        cancel_timer(services, timer)
        return "deleted: cancelled"
    if first:
        open_due(services, [first], seen)
    return ""


def cancel_timer(services: Services, timer: Timer) -> None:
    """Record that a timer's event is gone."""
    _record(services, timer, "cancelled", services.settings.say("The timer was deleted.", "定时任务已被删除。"))
    services.timers.table.change(timer.key, state="cancelled")


def _finish_arming(services: Services, timer: Timer, now: datetime) -> str:
    if now < timer.created + services.settings.lease:
        return ""  # whoever set it may be at it still
    try:
        services.timers.arm(timer)
    except Rejected as refusal:
        reason = services.settings.say("The calendar refused the timer: ", "日历拒绝了该定时任务：")
        _record(services, timer, "failed", f"{reason}{refusal}")
        return "never arrived, and was refused: reported"
    return "never arrived: created"


def _adopt(services: Services, event: Event) -> bool:
    provenance = provenance_of(event)
    if not provenance or not event.start or event.all_day or event.series_id or own_stamp(event):
        return False
    known = services.timers.table.get(event.id)
    if event.start <= services.clock() or (known and known.is_open):
        return False
    services.timers.adopt(event, event.start, provenance.grant.exposed)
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
