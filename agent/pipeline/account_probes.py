"""Try the owner's accounts every few ticks, so that health shows one that is down before a task needs it."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

from agent.core.errors import Outage
from agent.core.settings.accounts import AccountPart
from agent.store.accounts import SIGNED_OUT_TICKS, AccountVitals
from agent.store.flags import Flags

Probes = Mapping[tuple[str, AccountPart], Callable[[], object]]  # each makes one cheap call that needs the login
_TICKS_APART = 5


class AccountProbes:
    def __init__(self, probes: Probes, vitals: AccountVitals, flags: Flags, tick: timedelta) -> None:
        self._probes = probes
        self._vitals = vitals
        self._flags = flags
        self._tick = tick

    def due(self) -> list[tuple[str, AccountPart]]:
        """One that hangs is always due, since its tasks wait for the probe to find it working."""
        return [
            (account, part)
            for account, part in self._probes
            if not self._flags.get(f"probed:{account}:{part}") or self._vitals.is_hanging(account, part)
        ]

    def make_due(self) -> None:
        for account, part in self._probes:
            self._flags.clear(f"probed:{account}:{part}")

    def run(self) -> None:
        with ThreadPoolExecutor(max_workers=8) as pool:  # together, so that servers that hang cost one timeout
            for each in [pool.submit(self._probe, account, part) for account, part in self.due()]:
                each.result()

    def _probe(self, account: str, part: AccountPart) -> None:
        try:
            with suppress(Outage), self._vitals.using(account, part, probing=True):
                self._probes[account, part]()
        except Exception as error:
            self._vitals.failed(account, part, error)
        trouble = self._vitals.trouble(account, part)
        ticks = SIGNED_OUT_TICKS if trouble and trouble.refused_by else _TICKS_APART
        self._flags.set(f"probed:{account}:{part}", keep=ticks * self._tick)
