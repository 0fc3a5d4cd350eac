"""Each fault is a context: it begins on entry, at a chosen step of the work, and is over on exit."""

import os
import signal
import time
from contextlib import contextmanager, suppress
from functools import partial

import psutil

from benchmarks.chaos.bad_luck import BAD_LUCK

OUTAGE_SECONDS = 2


def _signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


@contextmanager
def kill_children(role, stacks):
    _signal([pid for stack in stacks for pid in stack.children_of(role)], signal.SIGKILL)
    yield


@contextmanager
def kill(role, stacks):
    _signal([stack.pid_of(role) for stack in (stacks[:1] if role == "redis" else stacks)], signal.SIGKILL)
    yield


@contextmanager
def kill_everything(stacks):
    for stack in stacks:
        stack.kill()
    yield
    for stack in stacks:
        stack.start(wait=False)


@contextmanager
def freeze(role, stacks):
    """Only the first instance, so that a second one takes its work over and the sleeper wakes to find it gone."""
    stack = stacks[0]
    pids = [stack.pid_of(role), *stack.children_of(role)]
    _signal(pids, signal.SIGSTOP)
    yield
    time.sleep(stack.settings.loop.lease_seconds + 1.5)
    _signal(pids, signal.SIGCONT)


@contextmanager
def refuse(service, status, stacks):
    fault = stacks[0].sandbox.fail(service, status)
    yield
    time.sleep(OUTAGE_SECONDS)
    fault.clear()


@contextmanager
def fill_the_disk(stacks):
    """The home, with its Redis, is on a small file system of its own."""
    home = stacks[0].home
    assert psutil.disk_usage(str(home)).total < 2**30
    filler = home / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        for size in (2**20, 2**12):
            with suppress(OSError):
                while True:
                    file.write(bytes(size))
    yield
    time.sleep(OUTAGE_SECONDS)
    filler.unlink()


FULL_DISK = "a full disk"
FAULTS = {
    "kill -9 of the clones worker's children": partial(kill_children, "clones"),
    **{f"kill -9 of {role}": partial(kill, role) for role in ("clones", "pipeline", "redis")},
    "kill -9 of the whole stack": kill_everything,
    **{f"SIGSTOP of {role} past a lease": partial(freeze, role) for role in ("clones", "pipeline")},
    **{f"{status} from claude": partial(refuse, "claude", status) for status in (429, 503)},
    **BAD_LUCK,
    FULL_DISK: fill_the_disk,
}
