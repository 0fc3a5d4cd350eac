"""Reach the ledger from a command, whether or not Morrow is running."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog

from agent.cli import context
from agent.core.errors import InputError, Outage
from agent.core.log import start_logging
from agent.core.wakeups import leave_to_the_tick
from agent.runs.explain import is_alive
from agent.runtime.private_redis import borrow_redis
from agent.wiring import Services


@contextmanager
def with_ledger() -> Iterator[Services]:
    services = context.open_services()
    with _warnings_only(), borrow_redis(services.settings):
        enqueue = services.enqueue
        try:
            services.ledger.exists()
            if not is_running(services):  # a wake-up would only cost the time to load Celery
                services.enqueue = leave_to_the_tick
            yield services
        except Outage as outage:
            if outage.service != "Redis":
                raise
            advice = "Start it, or check redis.url" if services.settings.redis.url else "Try again in a moment"
            raise InputError(f"{outage}. The ledger is kept there. {advice}; `morrow doctor` tells more.") from None
        finally:
            services.enqueue = enqueue


def is_running(services: Services, part: str = "tick") -> bool:
    with suppress(Outage):
        return is_alive(services.vitals, part, services.settings.tick, services.clock())
    return False


@contextmanager
def _warnings_only() -> Iterator[None]:
    before = structlog.get_config()
    start_logging()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))
    try:
        yield
    finally:
        structlog.configure(**before)
