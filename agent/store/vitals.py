"""The finished work that health is judged from."""

from datetime import datetime, timedelta

from agent.store.connection import Store
from agent.store.flags import Flag, Flags


class Vitals:
    """Names: "tick", each sense, "clones" (a clone worker took a message or renewed a lease), "google" and "model"."""

    def __init__(self, store: Store) -> None:
        self._flags = Flags(store)

    def succeeded(self, name: str) -> None:
        self._flags.set(f"success:{name}")
        self.recovered(name)

    def recovered(self, name: str) -> None:
        self._flags.clear(f"trouble:{name}")

    def failed(self, name: str, reason: str) -> None:
        """`reason` holds no private text. The flag keeps the time at which this trouble began."""
        if self._flags.value(f"trouble:{name}") != reason:
            self._flags.set(f"trouble:{name}", reason)

    def last_success(self, name: str) -> datetime | None:
        return self._flags.when(f"success:{name}")

    def trouble(self, name: str) -> Flag | None:
        return self._flags.get(f"trouble:{name}")

    def hold_off(self, name: str, reason: str, span: timedelta) -> None:
        """A cooldown that every run shares, for a dependency that would refuse them all."""
        self._flags.set(f"hold:{name}", reason, span)

    def holding_off(self, name: str) -> Flag | None:
        return self._flags.get(f"hold:{name}")
