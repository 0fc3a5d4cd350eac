"""Health's lines for a wrong clock, a second install, and a lost store. Each appears only as a fault."""

from collections.abc import Callable

from agent.core.errors import InputError
from agent.core.settings import Settings
from agent.store.install import InstallRecords
from agent.text.catalog import Reason
from agent.watch.lines import Check, Severity


def halt_check(records: InstallRecords, settings: Settings) -> Check | None:
    last = records.last_check()
    if last is None or last.cause is None:
        return None
    detail, fix = (
        settings.translate(f"recovery.health_{last.problem}"),
        settings.translate(f"recovery.fix_{last.problem}"),
    )
    return Check(last.problem, False, detail, fix, settings.translate(last.cause), Severity.STOPPED)


def loss_check(store: str, loss_of: Callable[[str], Reason | None], settings: Settings) -> Check | None:
    try:
        cause = loss_of(store)
    except InputError:  # state.json cannot be read, which has a line of its own
        return None
    if cause is None:
        return None
    words = settings.translate
    return Check(store, False, words(f"recovery.lost_{store}"), words("recovery.fix_loss"), words(cause))
