"""Tell a story with one fault in it, let Morrow recover, and judge."""

from benchmarks.crashes.inbox_stories import INBOX_STORIES
from benchmarks.crashes.servers import attach
from benchmarks.crashes.stories import STORIES
from benchmarks.crashes.tripwire import Tripwire
from benchmarks.rig import own_world
from tests.support.world import Crash

_TICKS_TO_RECOVER = 14


def record(redis_server, story, open_servers=None, provider="anthropic"):
    """The calls that the story makes when nothing goes wrong."""
    wire = Tripwire()
    if faults := _tell(redis_server, story, wire, open_servers, provider):
        raise AssertionError(f"{story} goes wrong with no fault at all: {faults}")
    return wire.steps


def trial(redis_server, story, step, fault, open_servers=None):
    """What was lost or repeated, as {what: (expected, seen)}. Empty when all is well."""
    return strike(redis_server, story, Tripwire(step, fault), open_servers)


def strike(redis_server, story, wire, open_servers=None, provider="anthropic"):
    """A trial with a wire of the caller's, which can then be asked whether a doubt was left."""
    faults = _tell(redis_server, story, wire, open_servers, provider)
    return faults if wire.struck else faults | {"the fault was injected": (1, 0)}


def _tell(redis_server, story, wire, open_servers, provider):
    with own_world(redis_server) as world, attach(world, wire, open_servers) as world.servers:
        if provider == "openai":
            world.configure(**world.sandbox.openai.settings())
        world.boot()
        verdict = (STORIES | INBOX_STORIES)[story](world)
        try:
            with wire.armed(open_servers and open_servers.radicale and open_servers.radicale.port):
                world.tick()
        except Crash:
            world.restart()
        # Once the work looks finished, one more tick gives a repeat its chance.
        for _ in range(_TICKS_TO_RECOVER):
            finished = not _differences(verdict) and not _has_work(world.services)
            world.tick()
            if finished:
                break
        return _differences(verdict)


def _has_work(services):
    return any((services.outgoing.open(), services.notices.lines.open(), services.approvals.table.open()))


def _differences(verdict):
    try:
        expected, seen = verdict()
    except FileNotFoundError as missing:
        return {missing.filename: (1, 0)}
    counts = {what: (expected.get(what, 0), seen[what]) for what in {*expected, *seen}}
    return {what: pair for what, pair in counts.items() if pair[0] != pair[1]}
