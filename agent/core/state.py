"""The few facts that must outlive a wipe of Redis, kept in the home's `state.json`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from agent.core.disk_errors import file_error
from agent.core.errors import InputError
from agent.core.files import read_text, write_text
from agent.core.settings.asked import Asked

FORMAT = 2


class State(BaseModel):
    format: int = FORMAT
    installed: AwareDatetime | None = None
    clock_unchecked: bool = False  # `installed` comes from a clock that no server has confirmed
    has_ledger: bool = False
    ledger_position: int = 0  # Redis must be at least this far on
    install_names: list[str] = []  # the latest that this install has recorded on the server
    needs_new_name: bool = False
    take_over: bool = False  # the owner wants this install to hold the account, whichever does now
    store_ids: dict[str, str] = {}  # of the databases and the vault
    address: str = ""  # Morrow's own Google account
    allowed_addresses: list[str] = []  # mail to these needs no approval, as with `mail.trusted`
    asked: Asked = Asked()
    deferred: dict[str, str] = {}  # by key, the subjects of messages that wait for the end of quiet hours
    paused: bool = False
    paused_until: AwareDatetime | None = None

    def is_paused(self, now: datetime) -> bool:
        return self.paused and (self.paused_until is None or now < self.paused_until)


class StateFile:
    def __init__(self, home: Path) -> None:
        self.path = home / "state.json"
        self._asked: tuple[object, Asked] = None, Asked()

    def asked(self) -> Asked:
        """Wanted for every time and word that is shown, so it is read again only when the file has changed."""
        with suppress(OSError, InputError):  # health reports a damaged file
            status = self.path.stat()
            version = status.st_ino, status.st_mtime_ns, status.st_size
            if version != self._asked[0]:
                self._asked = version, self.read().asked
        return self._asked[1]

    def read(self) -> State:
        if not self.path.exists():
            return State()
        try:
            state = State.model_validate_json(read_text(self.path, 65536))
        except ValidationError:
            raise InputError(
                f"{self.path} is damaged and has been left as it is. Restore it from a backup, or move it away: "
                "Morrow then rebuilds it from the ledger, and repeats nothing."
            ) from None
        if state.format > FORMAT:
            raise InputError(f"{self.path} was written by a newer Morrow (format {state.format}). Upgrade Morrow.")
        return state

    @contextmanager
    def edit(self) -> Iterator[State]:
        """Assign to the state's fields inside the block. It is locked meanwhile, and saved at the end."""
        from filelock import FileLock  # slow to import, and most commands only read

        try:
            with FileLock(self.path.with_name(".state.lock")):
                state = self.read()
                yield state
                state.format = FORMAT
                write_text(self.path, state.model_dump_json(indent=2))
        except OSError as error:
            raise file_error(self.path, error) from None

    def remember_address(self, address: str) -> str:
        with self.edit() as state:
            state.address = address
        return address

    def request_take_over(self) -> None:
        with self.edit() as state:
            state.take_over = True

    def installed(self, now: datetime) -> datetime:
        """When Morrow first started here, which is now if it never has."""
        known = self.read().installed
        if known is None:
            with self.edit() as state:
                if state.installed is None:
                    state.installed, state.clock_unchecked = now, True
                known = state.installed
        return known
