"""The addresses that the owner has chosen to "always allow". They are in the home, so they outlive Redis."""

from collections.abc import Collection

from agent.core.errors import InputError
from agent.core.state import StateFile
from agent.text.catalog import reason

MOST_ALLOWED = 200


class AllowedAddresses:
    def __init__(self, state: StateFile, from_settings: Collection[str]) -> None:
        self._state = state
        self.from_settings = tuple(from_settings)

    def chosen(self) -> list[str]:
        return self._state.read().allowed_addresses

    def all(self) -> set[str]:
        return {*self.from_settings, *self.chosen()}

    def add(self, addresses: Collection[str]) -> None:
        with self._state.edit() as state:
            allowed = sorted({*state.allowed_addresses, *addresses})
            if len(allowed) > MOST_ALLOWED:
                raise InputError(reason("approvals.too_many_allowed", limit=MOST_ALLOWED))
            state.allowed_addresses = allowed

    def remove(self, address: str) -> bool:
        """False if it was not on the list."""
        address = address.strip().lower()
        with self._state.edit() as state:
            was_allowed = address in state.allowed_addresses
            state.allowed_addresses = [each for each in state.allowed_addresses if each != address]
        if address in self.from_settings:
            raise InputError(reason("approvals.trusted_in_settings", address=address))
        return was_allowed
