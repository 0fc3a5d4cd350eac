"""Wake every run that has no outcome, lease or cooldown, as far as there is room. Owner work goes first."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime

from agent.core.run import CLONE_LANES, Run, has_room
from agent.store.leases import Lease
from agent.wiring import Services


def wake(services: Services) -> None:
    now = services.clock()
    # Twice the slots, since as many as there are slots may be running already.
    owed = services.ledger.next_up(2 * services.slots, lambda run: _is_ready(run, now))
    if not owed:
        return
    if services.pause.is_on() or services.vitals.holding_off("model"):
        owed = [run for run in owed if run.lane not in CLONE_LANES]
    for run in admitted(owed, services.leases.live().values(), services.slots, now):
        services.enqueue("clone" if run.lane in CLONE_LANES else "command", run.id)


def admitted(owed: Iterable[Run], leases: Collection[Lease], slots: int, now: datetime) -> list[Run]:
    busy = Counter(lease.lane for lease in leases)
    taken = {lease.name for lease in leases}
    chosen = []
    for run in sorted(owed, key=lambda run: (run.rank, run.due)):
        if run.subject not in taken and _is_ready(run, now) and has_room(run.lane, busy, slots):
            chosen.append(run)
            busy[run.lane] += 1
            taken.add(run.subject)
    return chosen


def _is_ready(run: Run, now: datetime) -> bool:
    return not run.is_cooling(now) and not run.is_too_late(now)
