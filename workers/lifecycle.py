"""A worker configures itself for its queues, so a plain `celery -A workers worker -Q NAME` is all anyone needs."""

import gc
import multiprocessing
import os
import sys
import tempfile
import warnings
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from celery.utils.nodenames import gethostname

from agent.core.clock import system_clock
from agent.core.deferred_imports import defer_unused_imports
from agent.core.errors import InputError
from agent.core.log import log, log_and_continue
from agent.core.main_host import is_on_another_host, mark_main_home
from agent.core.state import StateFile
from workers import clone_tasks, pipeline_tasks, preload
from workers.app import app, send, services, settings
from workers.logs import relay_logs
from workers.threads import ThreadPool

# Two may be waiting on a mail server and one on a `run:` command, and the tick and the calendar still have room.
PIPELINE_SLOTS = 5
PIPELINE_THREADS = 7  # these cost little, so chat services may be slow as well


def _queues() -> list[str]:
    return sorted(app.amqp.queues.consume_from)


def _configure(sender: Any, **_: object) -> None:
    forks = sender.pool_cls is not ThreadPool
    queues, slots = _queues(), {"pipeline": PIPELINE_SLOTS if forks else PIPELINE_THREADS}
    slots["clones"] = settings().clones.slots
    if unknown := set(queues) - slots.keys():
        sys.exit(f"morrow: there is no queue {min(unknown)!r}. The queues are pipeline and clones.")
    if not sender.options.get("concurrency"):
        sender.concurrency = sum(slots[queue] for queue in queues)
    if sender.hostname.startswith("celery@"):  # Flower tells workers apart by name
        sender.hostname = f"{'+'.join(queues)}@{gethostname()}"
    _make_no_temporary_folder()
    defer_unused_imports()
    gc.disable()  # collecting now would leave gaps in shared pages, for each child to fill and so copy
    if "pipeline" in queues:
        _record_install()
        _register_steps()
    try:
        preload.for_queues(settings(), queues, forks=forks)
    except ImportError as error:  # Celery would log it and start a worker that fails every run
        sys.exit(f"morrow: the worker cannot load its code: {error}. Install Morrow again.")
    if forks and "clones" in queues:
        with log_and_continue("warming up"):
            services().clone_runner  # noqa: B018  # built once, for all the children
    _set_time_limits()
    _freeze()
    gc.enable()


def _make_no_temporary_folder() -> None:
    """The pool would make a pymp-* folder, which a kill leaves behind. Its files there are unlinked at once."""
    multiprocessing.current_process()._config["tempdir"] = tempfile.gettempdir()  # type: ignore[attr-defined]


def _freeze(**_: object) -> None:
    """The collector writes to every object it visits, which would give each child its own copy of every page."""
    gc.freeze()


def _record_install() -> None:
    """Before waiting for Redis, so that work which falls due meanwhile is owed."""
    try:
        StateFile(settings().home).installed(system_clock())
        mark_main_home(settings().home)
    except (InputError, OSError) as error:
        sys.exit(f"morrow: {error}")


def _register_steps() -> None:
    from agent.pipeline.steps import STEP_LIMIT

    for name in services().steps:
        pipeline_tasks.register_step(name, STEP_LIMIT.total_seconds())


def _set_time_limits() -> None:
    from agent.runs.execute import hard_limit

    for task in (clone_tasks.clone, pipeline_tasks.command):
        task.time_limit = hard_limit(settings()).total_seconds()


def _on_ready(sender: Any, **_: object) -> None:
    log.info("worker ready", queue=",".join(_queues()), slots=sender.controller.concurrency)
    if "pipeline" in _queues():
        with log_and_continue("the first tick"):
            services().start_pipeline()
    if "clones" in _queues():
        if is_on_another_host(settings()):
            log.info("no pipeline has run in this home, so this worker uses the main host's")
        send("pulse", "")
        send("wake", "", expires=False)  # the last worker may have taken a wake-up along as it left


def _on_beat(**_: object) -> None:
    from workers.listeners import start_listeners

    start_listeners()


def _set_up_logging(loglevel: int | str | None, **_: object) -> None:
    relay_logs(loglevel)


def _mention_root(**_: object) -> None:
    """Say in one line what Celery says in eight, with advice that does not apply here."""
    warnings.simplefilter("ignore", SecurityWarning)
    if os.geteuid() == 0:
        log.warning("this worker runs as root; a user of its own is safer")


signals.celeryd_init.connect(_mention_root)
signals.worker_init.connect(_configure)
signals.worker_before_create_process.connect(_freeze)
signals.worker_ready.connect(_on_ready)
signals.beat_init.connect(_on_beat)
signals.setup_logging.connect(_set_up_logging)
