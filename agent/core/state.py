"""The few facts that must outlive a wipe of Redis, kept in the home's `state.json`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from agent.core.errors import InputError
from agent.core.files import read_text, write_text

FORMAT = 1


class State(BaseModel):
    format: int = FORMAT
    installed: AwareDatetime | None = None
    has_ledger: bool = False
    address: str = ""  # Morrow's own Google account
    paused: bool = False
    paused_until: AwareDatetime | None = None

    def is_paused(self, now: datetime) -> bool:
        return self.paused and (self.paused_until is None or now < self.paused_until)


class StateFile:
    def __init__(self, home: Path) -> None:
        self.path = home / "state.json"

    def read(self) -> State:
        if not self.path.exists():
            return State()
        try:
            state = State.model_validate_json(read_text(self.path, 65536))
        except ValidationError:
            raise InputError(
                f"{self.path} is damaged and has been left as it is. Restore it from a backup, or move it away: "
                "Morrow then starts from the present, unpaused, and repeats nothing."
            ) from None
        if state.format > FORMAT:
            raise InputError(f"{self.path} was written by a newer Morrow (format {state.format}). Upgrade Morrow.")
        return state

    @contextmanager
    def edit(self) -> Iterator[State]:
        """Assign to the state's fields inside the block. It is locked meanwhile, and saved at the end."""
        from filelock import FileLock  # slow to import, and most commands only read

        with FileLock(self.path.with_name(".state.lock")):
            state = self.read()
            yield state
            write_text(self.path, state.model_dump_json(indent=2))

    def change(self, **changes: object) -> State:  # shim
        with self.edit() as state:
            for name, value in changes.items():
                setattr(state, name, value)
        return state

    def remember_address(self, address: str) -> str:
        with self.edit() as state:
            state.address = address
        return address

    def installed(self, now: datetime) -> datetime:
        """When Morrow first started here, which is now if it never has."""
        known = self.read().installed
        if known is None:
            with self.edit() as state:
                known = state.installed = state.installed or now
        return known
