"""Lease, re-read, verify, work, outcome: the same for a clone, a command or a control word."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import timedelta

from agent.core.errors import InputError, Outage, Rejected
from agent.core.log import describe, log
from agent.core.run import CLONE_LANES, MAX_ATTEMPTS, Lane, Run
from agent.core.settings import Settings
from agent.runs.attempt import Attempt
from agent.runs.conditions import verify
from agent.runs.interrupts import Ended, Waiting
from agent.runs.reread import following, reread_task, too_late
from agent.store.leases import LeaseLost
from agent.wiring import Services

Work = Callable[[Attempt], str]  # returns the answer
Changes = dict[str, object]


def hard_limit(settings: Settings) -> timedelta:
    """When the worker kills an attempt that its own time limit did not stop."""
    return timedelta(seconds=settings.clones.max_seconds + 120)


def execute_run(services: Services, run_id: str, work: Work, lanes: Collection[Lane] = CLONE_LANES) -> None:
    """`lanes` are those that `work` can do: an edit may have changed the run's since the wake-up was sent."""
    taken = services.ledger.take(run_id, services.slots, lanes)
    if taken is None:
        return
    attempt = Attempt(services, *taken)
    began = time.monotonic()
    pulse = (lambda: services.vitals.succeeded("clones")) if attempt.run.lane in CLONE_LANES else None
    with suppress(LeaseLost), services.leases.kept(attempt.lease, hard_limit(services.settings), pulse):
        changes = _conclude(attempt, work)
        changes["duration_ms"] = attempt.run.duration_ms + round(1000 * (time.monotonic() - began))
        run = attempt.with_retries(lambda: _let_go(attempt, changes))
        log.info("attempt over", run=run_id, outcome=run.outcome or "owed", attempts=run.attempts)
        if run.outcome:
            services.enqueue("post" if run.message_id else "settle", "")
        services.enqueue("wake", "")


def _conclude(attempt: Attempt, work: Work) -> Changes:
    run, settings, now = attempt.run, attempt.settings, attempt.services.clock
    uncounted: Changes = {"attempts": run.attempts - 1}
    try:
        if run.attempts > MAX_ATTEMPTS:
            return _exhausted(attempt, settings.say("its worker died or hung", "工作进程退出或卡住"))
        _prepare(attempt)
        return Ended("done", work(attempt)).changes(now())
    except Ended as ended:
        return ended.changes(now())
    except Waiting as waiting:
        return uncounted | {"waiting": waiting.reason, "not_before": waiting.until, "setbacks": 0}
    except Outage as outage:
        pause = max(backoff(run.setbacks, settings), min(timedelta(seconds=outage.retry_after), 60 * settings.retry))
        return uncounted | {"waiting": str(outage), "not_before": now() + pause, "setbacks": run.setbacks + 1}
    except InputError as error:
        return Ended("failed", str(error)).changes(now())
    except LeaseLost:
        raise
    except Exception as error:
        cause = str(error) if isinstance(error, Rejected) else describe(error)
        log.warning("attempt failed", run=run.id, error=describe(error))
        if run.attempts == MAX_ATTEMPTS:
            return _exhausted(attempt, cause)
        return {"waiting": f"attempt {run.attempts} failed: {cause}", "not_before": now() + settings.retry}


def backoff(setbacks: int, settings: Settings) -> timedelta:
    """Never long: work should move again within a lease and two ticks of an outage's end."""
    return min(settings.retry * (1 + setbacks) / 2, max(settings.retry, settings.lease + settings.tick / 2))


def _prepare(attempt: Attempt) -> None:
    services, before = attempt.services, attempt.run
    attempt.check_not_paused()
    if before.event_id:
        attempt.task = reread_task(services, before, services.calendar.get(before.event_id))
        changes = following(before, attempt.task, services.clock())
        if changes["edition"] != before.edition:
            services.leases.renew(attempt.lease)
            services.progress.drop_checkpoints(before.id)
        if not before.started:  # a run that was stopped halfway by a move hands on its keys
            changes["keys"] = services.flags.value(f"acting:{before.event_id}") or before.keys
        attempt.save(**changes)
        if attempt.run.lane != before.lane:
            raise Waiting("the event was edited")
    if attempt.run.is_too_late(services.clock()):
        raise too_late(attempt.run, attempt.settings)
    if attempt.task:
        verify(attempt, attempt.task)


def _exhausted(attempt: Attempt, cause: str) -> Changes:
    run_id, say = attempt.run.id, attempt.settings.say
    reason = say(f"It did not end in {MAX_ATTEMPTS} attempts: {cause}.", f"尝试 {MAX_ATTEMPTS} 次仍未结束：{cause}。")
    title = say("Morrow gave up on a run", "Morrow 放弃了一项任务")
    attempt.services.notices.alert(f"exhausted:{run_id}", title, f"{reason} `morrow why {run_id}`")
    return Ended("failed", reason).changes(attempt.services.clock()) | {"attempts": MAX_ATTEMPTS}


def _let_go(attempt: Attempt, changes: Changes) -> Run:
    services, run = attempt.services, attempt.run
    if run.event_id and changes.get("outcome") not in (None, "cancelled"):
        services.flags.clear(f"acting:{run.event_id}")
    clean = {name: services.redact(value) if isinstance(value, str) else value for name, value in changes.items()}
    return services.ledger.save(attempt.lease, release=True, cost=services.spend.of_run(run.id), **clean)
