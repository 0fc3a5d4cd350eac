"""The chain: is a plan owed, and did today get one? Beat's evening entry and every tick ask the same questions."""

from datetime import date, datetime, time, timedelta

from agent.core.clock import at
from agent.core.log import describe, log, log_and_continue
from agent.core.run import Run
from agent.runs.interrupts import AlreadySettled
from agent.runs.reread import finished_earlier, too_late
from agent.wiring import Services

_RETRIES_TO_HOLD_OFF = 30  # half an hour
_TRIES_AN_EVENING = 4
_DAY = timedelta(days=1)


def sense_chain(services: Services) -> None:
    now, today, settings = services.clock(), services.today(), services.settings
    owed = services.ledger.owed("plan", "preview")
    for run in owed:
        if run.is_too_late(now):
            services.ledger.change_unleased(run, **too_late(run, settings).changes(now))
    if not settings.plan.enabled or services.pause.is_on():
        return
    local = now.astimezone(settings.zone).time()
    first, last = settings.plan.window
    being_planned = any(run.day == today and run.trigger != "preview" for run in owed)
    if first <= time(local.hour, local.minute) <= last and not being_planned:
        with log_and_continue("the chain check"):
            _check(services, today, now)
    if now >= at(today, settings.plan.at, settings.zone):
        _see_to_plan(services, today + _DAY, now)
    elif local < first and services.state.installed(now) < at(today - _DAY, settings.plan.at, settings.zone):
        _see_to_plan(services, today, now)  # down all evening, but the day's slots are still ahead


def _see_to_plan(services: Services, day: date, now: datetime) -> None:
    fresh = services.plans.new_run(day)
    line = services.ledger.line(fresh.id)
    evening = at(day - _DAY, services.settings.plan.at, services.settings.zone)
    tries = sum(run.opened >= evening for run in line)  # requests that failed earlier in the day do not count
    if done := next((run for run in line if run.outcome == "done"), None):
        if not done.quiet:
            services.evening_message.send(day)
    elif not line and services.plans.planned_events(day):  # Redis was wiped
        known = AlreadySettled("done", finished_earlier(services.settings), quiet=True)
        services.ledger.open(fresh.but(**known.changes(now)))
    elif not line:
        services.ledger.open(fresh)
    elif line[-1].ended and (
        not tries or (tries < _TRIES_AN_EVENING and _held_off(services, line[-1], now) <= timedelta(0))
    ):
        services.ledger.reopen(line[-1], fresh)


def _check(services: Services, today: date, now: datetime) -> None:
    flag = f"chain:{today}"
    if services.flags.value(flag) in ("ok", "backfilled", "failed"):
        return
    backfill = services.plans.new_run(today, "backfill")
    tried = services.ledger.line(backfill.id)
    if any(run.outcome == "done" for run in tried):
        services.flags.set(flag, "backfilled")
    elif tried and (hold_off := _held_off(services, tried[-1], now)) > timedelta(0):
        services.flags.set(flag, "failed", hold_off)
    elif not tried and _has_enough(services, today):
        services.flags.set(flag, "ok")
    else:
        services.plans.ensure_owed(backfill)


def _has_enough(services: Services, day: date) -> bool:
    try:
        return services.plans.count_planned(day) >= services.settings.plan.min_events
    except Exception as error:  # a check that cannot count backfills
        log.warning("the chain check could not count", error=describe(error))
        return False


def _held_off(services: Services, failed: Run, now: datetime) -> timedelta:
    return (failed.ended or now) + _RETRIES_TO_HOLD_OFF * services.settings.retry - now
