"""What executes, retries and explains a run."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, cast

from agent.wiring.agenda import AgendaParts

if TYPE_CHECKING:
    from agent.core.install import SharedServer
    from agent.runs.attempt import Attempts
    from agent.runs.continuity import Continuity
    from agent.runs.execute import Executor
    from agent.runs.explain import EventExplainer, RunExplainer, Standings
    from agent.runs.guard import EffectGuard
    from agent.runs.recovery import Recovery
    from agent.runs.reread import TaskReader
    from agent.runs.retry import Retrier


class RunParts(AgendaParts):
    @property
    def has_shared_server(self) -> bool:
        return self.settings.calendar_kind != "builtin" or self.settings.has_mail

    @cached_property
    def shared_server(self) -> SharedServer:
        """The remote calendar, or else the mailbox."""
        if self.settings.calendar_kind == "google":
            return cast("SharedServer", self.calendar)
        if self.settings.caldav:
            return self.caldav_collection
        if self.settings.mailbox:
            from agent.channels.imap.install import InstallFolder

            return InstallFolder(self.settings.mailbox)
        from agent.channels.gmail.install import InstallLabel

        return InstallLabel(self.google)

    @cached_property
    def recovery(self) -> Recovery:
        from agent.runs.recovery import Recovery

        messages = self.outgoing, self.quiet_hours.deferred
        return Recovery(self.store, self.ledger, self.progress, self.approvals.table, *messages, self.settings)

    @cached_property
    def continuity(self) -> Continuity:
        from agent.runs.continuity import Continuity
        from agent.runs.store_check import StoreCheck

        state, records, settings = self.state, self.install_records, self.settings
        stores = StoreCheck(state, self.ledger, self.position, records, self.recovery, self.notices, settings)
        server = (lambda: self.shared_server) if self.has_shared_server else None
        return Continuity(stores, server, state, records, self.flags, settings, self.clock)

    @cached_property
    def task_reader(self) -> TaskReader:
        from agent.runs.reread import TaskReader

        return TaskReader(self.calendar, self.ledger, self.settings)

    @cached_property
    def effect_guard(self) -> EffectGuard:
        from agent.runs.guard import EffectGuard

        return EffectGuard(
            self.task_reader,
            self.continuity,
            self.position,
            self.pause,
            self.flags,
            self.writer,
            lambda run: self.channels.mark([run], "acting"),
        )

    @cached_property
    def attempts(self) -> Attempts:
        from agent.runs.attempt import Attempts

        return Attempts(self.ledger, self.leases, self.progress, self.effect_guard, self.settings, self.clock)

    @cached_property
    def executor(self) -> Executor:
        from agent.runs.execute import AttemptRunner, Executor

        runner = AttemptRunner(self.task_reader, self.effect_guard, self.notices, self.settings, self.clock)
        return Executor(self.attempts, runner, self.leases, self.vitals, self.spend, self.redact, self.enqueue)

    @cached_property
    def retrier(self) -> Retrier:
        from agent.runs.retry import Retrier

        return Retrier(self.ledger, self.calendar, self.settings.loop.late, self.enqueue, self.clock)

    @cached_property
    def standings(self) -> Standings:
        from agent.runs.explain import Standings

        return Standings(self.leases, self.vitals, self.state, self.install_records, self.settings, self.clock)

    @cached_property
    def run_explainer(self) -> RunExplainer:
        from agent.runs.explain import RunExplainer

        zone = self.settings.zone
        return RunExplainer(self.ledger, self.progress, self.standings, self.records.root, zone, self.clock)

    @cached_property
    def event_explainer(self) -> EventExplainer:
        from agent.runs.explain import EventExplainer

        return EventExplainer(self.calendar, self.vitals, self.state, self.settings, self.clock)
