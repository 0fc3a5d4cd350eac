"""Load before the fork what every child needs: they then share one copy, and a first task is as quick as any."""

import ctypes
import gc
import sys
from importlib import import_module

from celery import platforms

from agent.core.settings import Settings

_PR_SET_PDEATHSIG = 1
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
        _die_with_the_parent_cheaply()
    if "pipeline" in queues:
        warm_up_pipeline(settings)
    if "clones" in queues:
        warm_up_clones(settings)


def _die_with_the_parent_cheaply() -> None:
    """Each child of a pool asks for that, and billiard's way of asking runs a C parser, at 2 MiB a child."""
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        platforms._set_pdeathsig = lambda number: prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(number))
