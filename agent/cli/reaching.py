"""Reach the ledger from a command, whether or not Morrow is running."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from agent.core.errors import Mistake, Outage

if TYPE_CHECKING:
    from agent.runs.services import Services


@contextmanager
def with_ledger() -> Iterator[Services]:
    import logging

    import structlog

    from agent.cli.context import open_services

    services = open_services()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    settings = services.settings
    with ExitStack() as stack:
        if not settings.redis.url:
            from agent.cli.borrowed_redis import borrowed

            stack.enter_context(borrowed(settings))
        try:
            services.ledger.exists()
            yield services
        except Outage as outage:
            if outage.service != "Redis":
                raise
            advice = "Start it, or check redis.url" if settings.redis.url else "Try again in a moment"
            raise Mistake(f"{outage}. The ledger is kept there. {advice}; `morrow doctor` tells more.") from None
