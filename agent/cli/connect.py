"""Reach the ledger from a command, whether or not Morrow is running."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from agent.core.errors import InputError, Outage

if TYPE_CHECKING:
    from agent.wiring import Services


@contextmanager
def with_ledger() -> Iterator[Services]:
    import logging

    import structlog

    from agent.cli.context import open_services
    from agent.core.log import start_logging

    services = open_services()
    start_logging()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    settings = services.settings
    with ExitStack() as stack:
        if not settings.redis.url:
            from agent.runtime.borrowed_redis import borrowed

            stack.enter_context(borrowed(settings))
        try:
            services.ledger.exists()
            with waking_only_the_living(services):
                yield services
        except Outage as outage:
            if outage.service != "Redis":
                raise
            advice = "Start it, or check redis.url" if settings.redis.url else "Try again in a moment"
            raise InputError(f"{outage}. The ledger is kept there. {advice}; `morrow doctor` tells more.") from None


@contextmanager
def waking_only_the_living(services: Services) -> Iterator[bool]:
    """Yields whether the loop is running. If it is not, a wake-up would only cost the time to load Celery."""
    from agent.core.wakeups import leave_to_the_tick
    from agent.runs.explain import is_alive

    send, running = services.enqueue, False
    with suppress(Outage):
        running = is_alive(services, "tick")
    services.enqueue = send if running else leave_to_the_tick
    try:
        yield running
    finally:
        services.enqueue = send
