"""The Celery app. A message is only a wake-up: acknowledged early, never prefetched, carrying nothing but an id."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import TYPE_CHECKING, Any

from celery import Celery

from agent.core.errors import InputError
from agent.core.home import load_settings
from agent.core.log import describe, log, log_and_continue, start_logging
from agent.core.main_host import is_on_another_host
from agent.core.settings import Settings
from workers.broker import Messaging, broker_settings

if TYPE_CHECKING:
    from agent.wiring import Services
    from agent.wiring.distant import DistantServices

CLONE_QUEUE_TASKS = ("morrow.clone", "morrow.pulse")


@cache
def settings() -> Settings:
    try:
        return load_settings()
    except InputError as error:
        sys.exit(f"morrow: {error}")


def _configuration() -> dict[str, Any]:
    """Flower shows all of this, so nothing private goes in. It masks the broker's password."""
    from beat_schedule import beat_schedule

    start_logging()
    return broker_settings(settings().redis_url) | {
        "task_queues": {name: {"exchange": name, "routing_key": name} for name in ("pipeline", "clones")},
        "task_default_queue": "pipeline",
        "task_routes": {name: {"queue": "clones"} for name in CLONE_QUEUE_TASKS},
        "task_ignore_result": True,
        "result_expires": None,  # or beat gains a third entry, to clean up results
        "task_acks_late": False,
        "worker_disable_prefetch": True,
        "worker_prefetch_multiplier": 1,
        "worker_enable_prefetch_count_reduction": False,  # or slots stand empty after Redis restarts
        "worker_send_task_events": True,  # Flower asks for them too late for a worker that has just woken
        "worker_proc_alive_timeout": 60,  # a busy small machine can take longer than Celery's four seconds
        "beat_scheduler": "workers.schedules:Scheduler",
        "beat_schedule": beat_schedule(settings()),
        "timezone": "UTC",
    }


app = Celery("morrow", amqp=Messaging)
app.add_defaults(_configuration)


def send(name: str, run_id: str, *, expires: bool = True) -> None:
    """A message expires by the clocks of its sender and its worker, so one to or from another host must not."""
    with log_and_continue("sending a wake-up", task=name):
        arguments = [run_id] if run_id else []
        lasts = max(5, settings().loop.tick_seconds) if expires and f"morrow.{name}" not in CLONE_QUEUE_TASKS else None
        app.send_task(f"morrow.{name}", arguments, expires=lasts, retry=False)


def services() -> Services:
    return _services_of(threading.get_ident())


@cache
def _services_of(thread: int) -> Services:
    """A pool's processes inherit their parent's, which has opened only Redis. Its client connects anew in a fork."""
    from agent.wiring import Services

    return Services(settings(), send)


def clone_services() -> Services:
    """Decided for each task, since a worker may start before the pipeline has marked a new home as its own."""
    if not is_on_another_host(settings()):
        return services()
    distant = _distant_services_of(threading.get_ident())
    distant.main_clock.set()
    return distant


@cache
def _distant_services_of(thread: int) -> DistantServices:
    from agent.wiring.distant import DistantServices

    return DistantServices(settings(), partial(send, expires=False))


def task(name: str, **options: object) -> Callable[[Callable[..., object]], Any]:
    """Flower shows an exception's text, which may quote a mail, so only its kind and place get out."""

    def register(function: Callable[..., object]) -> Any:
        @wraps(function)
        def guarded(*arguments: object) -> object:
            try:
                return function(*arguments)
            except Exception as error:
                reason = str(error) if isinstance(error, InputError) else describe(error)
                log.warning("task failed", task=name, error=reason)
                raise TaskFailed(reason) from None

        return app.task(name=f"morrow.{name}", throws=(TaskFailed,), shared=False, **options)(guarded)

    return register


class TaskFailed(Exception):
    pass
