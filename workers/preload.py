"""Load before the fork what every child needs: they then share one copy, and a first task is as quick as any."""

import gc
from contextlib import suppress
from importlib import import_module

from billiard.util import get_pdeathsig

from agent.core.settings import Settings

_CELERY = (
    *("celery.beat", "celery.apps.worker", "celery.concurrency.prefork", "celery.worker.consumer"),
    *("celery.worker.components", "celery.worker.strategy", "kombu.transport.redis"),
    *("celery.backends.base", "celery.events.dispatcher", "celery.events.receiver", "billiard.sharedctypes"),
)


def for_supervisor(settings: Settings) -> None:
    """In `morrow up`, before it forks its parts."""
    gc.disable()
    for module in _CELERY:
        import_module(module)
    for_queues(settings, ["pipeline"], forks=False)
    gc.freeze()
    gc.enable()


def for_queues(settings: Settings, queues: list[str], *, forks: bool) -> None:
    from agent.wiring.warm_up import warm_up_clones, warm_up_pipeline  # beat and Flower need none of this

    if forks:
        with suppress(OSError):  # only Linux has it
            get_pdeathsig()  # each child asks to die with its parent, and loads a C parser to do so
    if "pipeline" in queues:
        warm_up_pipeline(settings)
    if "clones" in queues:
        warm_up_clones(settings)
