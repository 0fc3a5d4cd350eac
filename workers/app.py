"""The Celery app. A message is only a wake-up: acknowledged early, never prefetched, carrying nothing but an id."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import TYPE_CHECKING, Any

from celery import Celery

from agent.core.errors import Mistake
from agent.core.home import load_settings
from agent.core.log import contained, describe, log, start_logging
from agent.core.settings import Settings

if TYPE_CHECKING:
    from agent.runs.services import Services

CLONE_QUEUE_TASKS = ("morrow.clone", "morrow.pulse")


@cache
def settings() -> Settings:
    try:
        return load_settings()
    except Mistake as mistake:
        sys.exit(str(mistake))


def _configuration() -> dict[str, Any]:
    """Flower shows all of this, so nothing private goes in. It masks the broker's password."""
    from beat_schedule import beat_schedule

    start_logging()
    patience = {"socket_timeout": 10, "socket_connect_timeout": 5, "health_check_interval": 15}
    is_socket = settings().redis_url.startswith("unix://")
    return {
        "broker_url": _broker_url(settings().redis_url),
        "broker_transport_options": patience if is_socket else patience | {"socket_keepalive": True},
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "broker_channel_error_retry": True,
        "task_default_queue": "pipeline",
        "task_routes": {name: {"queue": "clones"} for name in CLONE_QUEUE_TASKS},
        "task_ignore_result": True,
        "task_acks_late": False,
        "worker_disable_prefetch": True,
        "worker_prefetch_multiplier": 1,
        "beat_scheduler": "celery.beat:Scheduler",  # in memory: a schedule file can only be stale or damaged
        "beat_schedule": beat_schedule(settings()),
        "timezone": "UTC",
    }


def _broker_url(url: str) -> str:
    return url.replace("unix://", "redis+socket://", 1).replace("?db=", "?virtual_host=")


app = Celery("morrow")
app.add_defaults(_configuration)


def send(name: str, run_id: str) -> None:
    with contained("sending a wake-up", task=name):
        arguments = [run_id] if run_id else []
        app.send_task(f"morrow.{name}", arguments, expires=max(5, settings().loop.tick_seconds), retry=False)


def services() -> Services:
    return _services_of(os.getpid())


@cache
def _services_of(process: int) -> Services:
    """No connection is ever shared across a fork."""
    from agent.runs.services import Services

    return Services(settings(), send)


def task(name: str, **options: object) -> Callable[[Callable[..., object]], Any]:
    """Flower shows an exception's text, which may quote a mail, so only its kind and place get out."""

    def register(function: Callable[..., object]) -> Any:
        @wraps(function)
        def guarded(*arguments: object) -> object:
            try:
                return function(*arguments)
            except Exception as error:
                reason = str(error) if isinstance(error, Mistake) else describe(error)
                log.warning("task failed", task=name, error=reason)
                raise TaskFailed(reason) from None

        return app.task(name=f"morrow.{name}", throws=(TaskFailed,), **options)(guarded)

    return register


class TaskFailed(Exception):
    pass
