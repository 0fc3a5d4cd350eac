"""The owner's own accounts."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from agent.core.settings.accounts import AccountPart
from agent.store.accounts import AccountVitals
from agent.wiring.stores import StoreParts

if TYPE_CHECKING:
    from agent.pipeline.account_probes import AccountProbes


class AccountParts(StoreParts):
    @cached_property
    def account_vitals(self) -> AccountVitals:
        return AccountVitals(self.vitals, self.settings.tick)

    @cached_property
    def account_probes(self) -> AccountProbes:
        from agent.pipeline.account_probes import AccountProbes

        by_part = self._probes_by_part()
        probes = {
            (name, part): partial(by_part[part], name)
            for name, account in self.settings.accounts.items()
            for part in account.parts
        }
        return AccountProbes(probes, self.account_vitals, self.flags, self.settings.tick)

    def try_account(self, name: str, part: AccountPart) -> None:
        """For `doctor` and `connect`. It needs no Redis, and leaves health as it is."""
        self._probes_by_part()[part](name)

    def _probes_by_part(self) -> dict[AccountPart, Callable[[str], object]]:
        return {"imap": self._probe_imap, "smtp": self._probe_smtp}

    def _probe_imap(self, name: str) -> None:
        from agent.channels.imap.connection import ImapConnection
        from agent.channels.imap.server import Server

        account = self.settings.accounts[name]
        connection = ImapConnection(Server.at(account.imap_url, account))
        with connection.session() as client:
            client.folder_status("INBOX", ["UIDNEXT"])
        connection.close()

    def _probe_smtp(self, name: str) -> None:
        from agent.channels.imap.server import Server
        from agent.channels.imap.smtp import logged_in

        account = self.settings.accounts[name]
        with logged_in(Server.at(account.smtp_url, account)):
            pass
