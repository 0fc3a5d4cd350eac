"""Notice at each tick whether Redis still holds the ledger."""

from agent.core.clock import Clock
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.store.ledger import Ledger
from agent.store.notices import Notices


def check_ledger(ledger: Ledger, state_file: StateFile, notices: Notices, settings: Settings, clock: Clock) -> None:
    had_ledger, exists = state_file.read().has_ledger, ledger.exists()
    if had_ledger and not exists:
        notices.tell("wiped", settings.translate("pipeline.ledger_wiped"))
    if not exists:
        ledger.create()
    if not had_ledger:
        with state_file.edit() as state:
            state.has_ledger, state.installed = True, state.installed or clock()
