"""Notice that Redis or the home's `state.json` was lost or has come back older, and repair it."""

from agent.core.log import log
from agent.core.settings import Settings
from agent.core.state import State, StateFile
from agent.messaging.quiet_hours import MOST_NAMED
from agent.runs.recovery import Recovery
from agent.store.install import InstallRecords, LedgerPosition
from agent.store.ledger import Ledger
from agent.store.notices import Notices
from agent.text.catalog import Reason, reason
from agent.text.strings import escape_markdown


class StoreCheck:
    """Compares Redis with the home's `state.json`, and repairs whichever has fallen behind."""

    def __init__(
        self,
        state: StateFile,
        ledger: Ledger,
        position: LedgerPosition,
        records: InstallRecords,
        recovery: Recovery,
        notices: Notices,
        settings: Settings,
    ) -> None:
        self._state = state
        self._ledger = ledger
        self._position = position
        self._records = records
        self._recovery = recovery
        self._notices = notices
        self._settings = settings

    def run(self) -> None:
        state = self._state.read()
        if not (state.has_ledger and self._ledger.is_current()) or self._position.lost_since(state):
            with self._state.edit() as state:  # looks again under the lock, since another worker may have been first
                self._repair(state)
        self._records.update_state_copy(lambda stored: copy_for_redis(state, stored))

    def recover(self, key: str, opening: Reason) -> None:
        """Drop what may have been done elsewhere or since, and tell the owner in one notice."""
        translate = self._settings.translate

        def tell(lines: list[Reason]) -> None:
            listed = "".join(f"\n- {escape_markdown(translate(line))}" for line in lines)
            ending = translate("recovery.dropped" if lines else "recovery.nothing_dropped")
            self._notices.tell(key, f"{translate(opening)} {ending}\n{listed}".strip(), exposed=bool(lines))

        log.warning("the ledger is out of date", cause=opening.code)
        self._recovery.run(tell)

    def _repair(self, state: State) -> None:
        exists = self._ledger.exists()
        if state.has_ledger and not exists:
            self._notices.tell("wiped", self._settings.translate("recovery.wiped"))
            self._name_lost_messages(state)
        elif exists and not state.has_ledger:
            self._rebuild(state)
        elif since := self._position.lost_since(state):
            when = self._settings.format_time(max(since, state.installed or since))
            self.recover(f"older:{state.ledger_position}", reason("recovery.older", since=when))
            self._name_lost_messages(state)
        self._position.catch_up(state)
        self._ledger.create()
        state.has_ledger = True

    def _name_lost_messages(self, state: State) -> None:
        """Their runs are stamped as finished, so nothing would send them again."""
        if subjects := self._recovery.lost_in_quiet_hours(state.deferred):
            more = ["…"] if len(state.deferred) >= MOST_NAMED else []
            listed = "".join(f"\n- {escape_markdown(subject)}" for subject in (*subjects, *more))
            text = f"{self._settings.translate('recovery.deferred_lost')}\n{listed}"
            self._notices.tell(f"deferred-lost:{state.ledger_position}", text, exposed=True)
        state.deferred = {}

    def _rebuild(self, state: State) -> None:
        """The file was lost, or this is another home on the same Redis."""
        copy = self._records.state_copy() or State(installed=self._ledger.first_opened())  # format 1 kept no copy
        if copy.installed:
            state.installed, state.clock_unchecked = copy.installed, copy.clock_unchecked
        state.address, state.install_names = state.address or copy.address, copy.install_names
        if not state.paused:
            state.paused, state.paused_until = copy.paused, copy.paused_until
        log.warning("state.json was rebuilt from Redis")  # nothing was lost, so the owner need not be told


def copy_for_redis(state: State, stored: State | None) -> State:
    return State(
        installed=state.installed or (stored.installed if stored else None),
        clock_unchecked=state.clock_unchecked,
        address=state.address,
        paused=state.paused,
        paused_until=state.paused_until,
        install_names=known_names(state, stored),
    )


def known_names(state: State, copy: State | None) -> list[str]:
    """Either store may have lost some, and a worker with another home may have added some."""
    return list(dict.fromkeys([*(copy.install_names if copy else ()), *state.install_names]))
