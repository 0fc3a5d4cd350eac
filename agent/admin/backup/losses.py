"""Find what a backup would lack, so that an archive of a lost store never replaces a good one."""

from pathlib import Path

from agent.calendars.builtin.collection import FolderCollection
from agent.core.errors import InputError, Outage
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.knowledge.losses import lost_stores
from agent.store.snapshot import Snapshot


def losses(settings: Settings, ledger: Snapshot) -> list[str]:
    """A sentence for each store that is damaged or gone."""
    found = [cause.words("en") for cause in lost_stores(settings.home, thorough=True).values()]
    if StateFile(settings.home).read().has_ledger and not ledger.format:
        found.append("Redis has lost the ledger. Start Morrow, which makes a new one.")
    if settings.calendar_kind == "builtin":
        found += _calendar_loss(settings.home)
    return found


def _calendar_loss(home: Path) -> list[str]:
    try:
        FolderCollection(home).prepare()
    except (InputError, Outage) as error:
        return [str(error)]
    return []
