"""Faults after which the stores, the clock or the account are not the ones that Morrow left."""

import tempfile
import time
from contextlib import contextmanager
from datetime import timedelta

from agent.core.clock import system_clock
from agent.store.snapshot import WholeStore
from tests.support.stack import Stack
from tests.support.waiting import wait_for

_LASTS_SECONDS = 2


@contextmanager
def roll_redis_back(stacks):
    """The work finishes, and then Redis holds what it held in the middle of it."""
    services = stacks[0].services
    store = WholeStore(services.settings.redis_url, system_clock)
    earlier = store.dump()
    yield
    time.sleep(_LASTS_SECONDS)
    wait_for(lambda: not (services.ledger.owed() or services.ledger.unsettled() or services.outgoing.open()), "quiet")
    store.load(earlier)
    time.sleep(_LASTS_SECONDS)


@contextmanager
def start_another_install(stacks):
    """With a home and a Redis of its own."""
    first = stacks[0]
    servers = {name: section for name, section in first.sections.items() if name in ("google", "caldav", "mailbox")}
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(f"{folder}/home", first.sandbox, started=False, **servers) as other,
    ):
        other.start(wait=False)
        yield
        wait_for(lambda: "stands by" in other.morrow("status").stdout, "the other install to stand by")


@contextmanager
def skew_the_clock(stacks):
    """The servers' clock moves, which is what Morrow sees when its own does."""
    sandbox = stacks[0].sandbox
    true = sandbox.clock
    sandbox.clock = lambda: true() - timedelta(hours=8)
    yield
    time.sleep(_LASTS_SECONDS)
    sandbox.clock = true


@contextmanager
def damage_the_memory(stacks):
    file = stacks[0].home / "memory.db"
    file.write_bytes(b"garbage" * 999)
    yield
    time.sleep(_LASTS_SECONDS)
    file.unlink()


@contextmanager
def remove_the_state_file(stacks):
    stacks[0].services.state.path.unlink()
    yield


BAD_LUCK = {
    "bad luck: Redis comes back older": roll_redis_back,
    "bad luck: a second install": start_another_install,
    "bad luck: a wrong clock": skew_the_clock,
    "bad luck: a damaged memory": damage_the_memory,
    "bad luck: state.json is removed": remove_the_state_file,
}
