"""When each part of Morrow last finished its work, and why it is failing. Health is judged from these."""

from datetime import datetime, timedelta

from pydantic import BaseModel, ValidationError

from agent.core.disk_errors import fix_for
from agent.core.errors import Halted, InputError, Outage, Rejected, SignedOut
from agent.core.log import describe
from agent.store.connection import Store
from agent.store.flags import Flag, Flags
from agent.text.catalog import Reason, verbatim


class Trouble(BaseModel, frozen=True):
    """Why a part is failing. It holds no private text."""

    cause: Reason
    fix: Reason | None = None  # the next step, when the vendor's code knows one
    refused_by: str = ""  # the account whose sign-in, password or key was refused
    since: datetime | None = None  # filled in when it is read

    @classmethod
    def of(cls, error: Exception) -> "Trouble":
        if isinstance(error, InputError):
            return cls(cause=error.reason)
        if isinstance(error, Halted):
            return cls(cause=error.reason, fix=error.fix)
        if isinstance(error, OSError):
            return cls(cause=verbatim(describe(error)), fix=fix_for(error))
        return cls(
            cause=verbatim(str(error) if isinstance(error, Rejected) else describe(error)),
            fix=error.fix if isinstance(error, Outage) else None,
            refused_by=error.account if isinstance(error, SignedOut) else "",
        )


class Vitals:
    """Names: "tick", each of its steps, "model", and "clones" (a clone worker took a message or renewed a lease)."""

    def __init__(self, store: Store) -> None:
        self._flags = Flags(store)

    def succeeded(self, name: str) -> None:
        self._flags.set(f"success:{name}")
        self._flags.clear(f"trouble:{name}")

    def failed(self, name: str, trouble: Trouble) -> bool:
        """True when this is news. The same trouble again keeps the time at which it began."""
        encoded = trouble.model_dump_json(exclude_defaults=True)
        if is_new := self._flags.value(f"trouble:{name}") != encoded:
            self._flags.set(f"trouble:{name}", encoded)
        return is_new

    def last_success(self, name: str) -> datetime | None:
        return self._flags.when(f"success:{name}")

    def last_available(self, name: str) -> datetime | None:
        """Its last success, or the supervisor's last word that it rests until there is work."""
        return max(filter(None, (self.last_success(name), self._flags.when(f"resting:{name}"))), default=None)

    def rest(self, name: str, span: timedelta) -> None:
        self._flags.set(f"resting:{name}", keep=span)

    def stop_resting(self, name: str) -> None:
        self._flags.clear(f"resting:{name}")

    def is_resting(self, name: str) -> bool:
        return self._flags.get(f"resting:{name}") is not None

    def want(self, name: str) -> None:
        """Work has been sent to it, so it must wake, or stay awake."""
        self._flags.set(f"wanted:{name}")

    def last_wanted(self, name: str) -> datetime | None:
        return self._flags.when(f"wanted:{name}")

    def trouble(self, name: str) -> Trouble | None:
        flag = self._flags.get(f"trouble:{name}")
        if flag is None:
            return None
        try:
            return Trouble.model_validate_json(flag.value).model_copy(update={"since": flag.at})
        except ValidationError:  # ledger format 1 stored a sentence
            refused_by = name if flag.value.startswith("refused: ") else ""
            return Trouble(cause=verbatim(flag.value), refused_by=refused_by, since=flag.at)

    def hold_off(self, name: str, reason: str, span: timedelta) -> None:
        """A cooldown that every run shares, for a dependency that would refuse them all."""
        self._flags.set(f"hold:{name}", reason, span)

    def holding_off(self, name: str) -> Flag | None:
        return self._flags.get(f"hold:{name}")
