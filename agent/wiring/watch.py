"""Health, status and the watcher. Health covers what is listed here, so list only what is configured."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

from agent.core.channel import BROWSER
from agent.core.wakeups import receiving_step
from agent.store.accounts import AccountVitals
from agent.store.connection import Store
from agent.store.install import InstallRecords
from agent.store.vitals import Vitals
from agent.text.catalog import Reason, reason, verbatim
from agent.watch.accounts import account_check
from agent.watch.continuity import halt_check, loss_check
from agent.watch.lines import CLONES, ExtraCheck, Severity, Step, Watched
from agent.watch.mcp_sign_ins import sign_in_check
from agent.wiring.runs import RunParts

if TYPE_CHECKING:
    from agent.watch.state import AlertMessage
    from agent.watch.status import StatusReader
    from agent.watch.watcher import Watcher

_REDIS_SECONDS = 1  # health must answer while Redis hangs


class WatchParts(RunParts):
    def watched_steps(self) -> list[Step]:
        steps = [
            Step("calendar", reason("health.step_calendar")),
            *map(self._channel_step, self.channels.names),
            Step("chain", reason("health.step_chain")),
        ]
        if self.settings.phone.token:
            steps.append(Step("phone", reason("health.step_phone"), Severity.BACKLOG))
        return [*steps, CLONES]

    def _channel_step(self, channel: str) -> Step:
        name = receiving_step(channel)
        owners = self.settings.owner_channel
        stands_in = BROWSER not in (channel, owners)  # for the owner's channel, while that is down
        return Step(name, reason(f"health.step_{name}"), reaches_owner=channel == owners or stands_in)

    def watched_accounts(self) -> dict[str, Reason]:
        """These have a line while they work, too. Any other `SignedOut.account` gets one when it is refused."""
        accounts = {"google": verbatim("Google")} if self.settings.has_google else {}
        return accounts | ({"mailbox": reason("mailbox.account")} if self.settings.mailbox else {})

    def extra_checks(self) -> dict[str, ExtraCheck]:
        """Each runs every few seconds, so it must be quick and ask no remote service."""
        from agent.knowledge.losses import STORES

        return {
            "install": lambda now: halt_check(InstallRecords(self._short_timeout_store), self.settings),
            **{name: self._loss_check(name) for name in STORES},
            **{f"account-{name}": self._account_check(name) for name in self.settings.accounts},
            **{f"mcp-{name}": self._sign_in_check(name) for name, server in self.settings.mcp.items() if server.url},
        }

    def _loss_check(self, name: str) -> ExtraCheck:
        from agent.knowledge.losses import loss_of

        return lambda now: loss_check(name, partial(loss_of, self.settings.home), self.settings)

    def _sign_in_check(self, name: str) -> ExtraCheck:
        return lambda now: sign_in_check(name, self.mcp_tokens, self.settings)

    def _account_check(self, name: str) -> ExtraCheck:
        vitals = AccountVitals(Vitals(self._short_timeout_store), self.settings.tick)
        return lambda now: account_check(name, vitals, self.settings)

    @cached_property
    def status(self) -> StatusReader:
        from agent.watch.status import StatusReader

        return StatusReader(self.settings, self._short_timeout_store, self._watched)

    def new_watcher(self) -> Watcher:
        from agent.watch.watcher import Watcher

        own = type(self)(self.settings, self.enqueue, self.clock)  # a channel's connection serves one thread
        return Watcher(self.settings, self._short_timeout_store, self._watched, own._send_alert, self.redact)

    def _send_alert(self, alert: AlertMessage) -> bool:
        """Sent from here, since the worker that empties the outbox may be what is dead."""
        message = self.notifier.compose(f"alert:{alert.key}", alert.title, alert.body)
        return self.outbox.send_or_drop(self.fallback.around_outage(message))

    @cached_property
    def _watched(self) -> Watched:
        return Watched(self.watched_steps(), self.watched_accounts(), self.extra_checks())

    @cached_property
    def _short_timeout_store(self) -> Store:
        return Store(self.settings.redis_url, self.clock, _REDIS_SECONDS)
