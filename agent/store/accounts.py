"""Whether each part of the owner's accounts worked when it was last used."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic

from agent.core.errors import Outage, SignedOut
from agent.core.log import log
from agent.core.settings.accounts import AccountPart
from agent.store.vitals import Trouble, Vitals
from agent.text.catalog import reason

SIGNED_OUT_TICKS = 10  # providers lock an account that is tried too often with a wrong password
SLOW_SECONDS = 2  # a call that takes longer to fail means a server that hangs
_HANGING_TICKS = 10  # after which a task tries again itself, if no probe has


class AccountVitals:
    def __init__(self, vitals: Vitals, tick: timedelta) -> None:
        self._vitals = vitals
        self._tick = tick

    @contextmanager
    def using(self, account: str, part: AccountPart, *, probing: bool = False) -> Iterator[None]:
        """Wrap every call to an account's server. An Outage shows in health, and goes on up to make the run wait.

        Only the probe calls a server that hangs. Tasks that each waited for its timeout would fill every slot.
        """
        if not probing and self.is_hanging(account, part):
            raise self._named(Outage(part.upper(), "the server is not answering"), account, part)
        began = monotonic()
        try:
            yield
        except Outage as outage:
            if outage.service == "Redis":
                raise
            named = self._named(outage, account, part)
            self.failed(account, part, named)
            if (took := timedelta(seconds=monotonic() - began)).total_seconds() > SLOW_SECONDS:
                self._vitals.hold_off(f"account:{account}:{part}", "", 2 * took + _HANGING_TICKS * self._tick)
            raise named from None
        self._vitals.succeeded(f"account:{account}:{part}")

    def failed(self, account: str, part: AccountPart, error: Exception) -> None:
        trouble = Trouble.of(error)
        if self._vitals.failed(f"account:{account}:{part}", trouble):
            log.warning("account is down", account=account, part=part, error=trouble.cause.words("en"))

    def trouble(self, account: str, part: AccountPart) -> Trouble | None:
        return self._vitals.trouble(f"account:{account}:{part}")

    def is_hanging(self, account: str, part: AccountPart) -> bool:
        """Until it next works. Servers are also slow to refuse a password, but that must not be tried at every tick."""
        trouble = self._vitals.holding_off(f"account:{account}:{part}") and self.trouble(account, part)
        return bool(trouble and not trouble.refused_by)

    def is_up(self, account: str, part: AccountPart) -> bool:
        """It has worked, and has not failed since."""
        return bool(self._vitals.last_success(f"account:{account}:{part}")) and not self.trouble(account, part)

    def _named(self, outage: Outage, account: str, part: AccountPart) -> Outage:
        """A client's own advice is about Morrow's mailbox or calendar, so it is replaced."""
        service = f"The account {account}"
        if not isinstance(outage, SignedOut):
            fix = reason("accounts.fix_down", name=account, part=part)
            return Outage(service, str(outage), outage.retry_after, fix=fix)
        fix = reason("accounts.fix_ics" if part == "ics" else "accounts.fix_password", name=account)
        refusal = SignedOut(service, str(outage), account=f"account-{account}", fix=fix)
        refusal.retry_after = SIGNED_OUT_TICKS * self._tick.total_seconds()
        return refusal
