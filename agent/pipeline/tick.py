"""One pass of the minute loop. Each step is a task of its own, under a lease, so a slow one delays no other."""

from collections.abc import Callable
from datetime import timedelta

from agent.core.errors import Outage, SignedOut
from agent.core.log import log, log_and_continue
from agent.pipeline.calendar_sense import sense_calendar
from agent.pipeline.chain import sense_chain
from agent.pipeline.phone_sense import sense_phone
from agent.pipeline.reconcile import AUDITED, audit, reconcile_overdue
from agent.pipeline.settle import settle_tasks
from agent.pipeline.wake import wake
from agent.store.vitals import Trouble
from agent.wiring import Services

STEP_LIMIT = timedelta(minutes=5)
_SIGNED_OUT_TICKS = 5
_LONGEST_HOLD_TICKS = 60


def _calendar(services: Services) -> None:
    sense_calendar(services)
    reconcile_overdue(services)


SENSES: dict[str, Callable[[Services], None]] = {
    "calendar": _calendar,
    "inbox": lambda services: services.inbox("mail").receive(),
    "chain": sense_chain,
    "phone": sense_phone,
}
STEPS = SENSES | {"settle": settle_tasks, "post": lambda services: services.delivery.run(), "audit": audit}


def start(services: Services) -> None:
    """When a pipeline worker comes up."""
    services.state.installed(services.clock())
    services.flags.clear(AUDITED)
    services.enqueue("tick", "")


def tick(services: Services) -> None:
    _recognise_ledger(services)
    for name in SENSES:
        if name != "phone" or services.settings.phone.token:
            services.enqueue(name, "")
    services.enqueue("pulse", "")
    services.vitals.succeeded("tick")
    if not services.flags.get(AUDITED):
        services.enqueue("audit", "")
    if services.delivery.has_work():
        services.enqueue("post", "")
    _pass_on(services)


def step(services: Services, name: str) -> None:
    if services.vitals.holding_off(name):
        return
    again = f"again:{name}"
    with services.leases.held(f"step:{name}", STEP_LIMIT) as mine:
        if not mine:
            services.flags.set(again, keep=services.settings.tick)
            return
        services.flags.clear(again)
        succeeded = _try(services, name)
    if name in SENSES or name == "audit":
        _pass_on(services)
    elif succeeded and services.flags.get(again):  # more came in meanwhile
        services.enqueue(name, "")


def _try(services: Services, name: str) -> bool:
    vitals, tick_length = services.vitals, services.settings.tick
    try:
        STEPS[name](services)
    except Exception as error:
        trouble = Trouble.of(error)
        reason = trouble.cause.words("en")
        log.warning("step failed", step=name, error=reason)
        vitals.failed(name, trouble)
        if isinstance(error, SignedOut):
            vitals.hold_off(name, reason, _SIGNED_OUT_TICKS * tick_length)
        elif isinstance(error, Outage) and error.retry_after > tick_length.total_seconds():
            vitals.hold_off(name, reason, min(timedelta(seconds=error.retry_after), _LONGEST_HOLD_TICKS * tick_length))
        return False
    vitals.succeeded(name)
    return True


def _pass_on(services: Services) -> None:
    with log_and_continue("waking"):
        wake(services)
    for name in {"post" if run.message_id else "settle" for run in services.ledger.unsettled()}:
        services.enqueue(name, "")


def _recognise_ledger(services: Services) -> None:
    now, state = services.clock(), services.state.read()
    exists = services.ledger.exists()
    if state.has_ledger and not exists:
        text = services.settings.say(
            "Redis has lost Morrow's records. Finished work is known from the calendar and the inbox and will not be "
            "repeated; held mail and the count of money spent are gone. Check that Redis keeps its append-only file.",
            "Redis 丢失了 Morrow 的记录。已完成的工作可从日历和收件箱得知，不会重复；"
            "待批邮件和花费统计已丢失。请检查 Redis 是否启用了 AOF。",
        )
        services.notices.tell("wiped", text)
    if not exists:
        services.ledger.create()
    if not state.has_ledger:
        services.state.change(has_ledger=True, installed=state.installed or now)
