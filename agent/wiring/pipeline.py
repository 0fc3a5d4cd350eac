"""The tick and its other steps."""

from __future__ import annotations

from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING

from agent.core.channel import ALL_CHANNELS, MAIL, OutgoingMessage, StoredFile
from agent.core.log import log_and_continue
from agent.core.wakeups import delivery_step, receiving_step
from agent.wiring.messenger_steps import MessengerSteps

if TYPE_CHECKING:
    from agent.pipeline.ask import Asker
    from agent.pipeline.chain import ChainSense
    from agent.pipeline.evening import EveningMessage
    from agent.pipeline.phone.sense import PhoneSense
    from agent.pipeline.run_log import RunLog
    from agent.pipeline.settle import EventStamper
    from agent.pipeline.steps import Step, StepRunner
    from agent.pipeline.tick import Ticker
    from agent.pipeline.wake import Waker
    from agent.runs.attempt import Attempt
    from agent.runs.follow_up import FollowUps
    from agent.runs.plans import Plans


class PipelineParts(MessengerSteps):
    @cached_property
    def plans(self) -> Plans:
        from agent.runs.plans import Plans

        return Plans(self.ledger, self.progress, self.calendar, self.settings, self.enqueue, self.clock)

    @cached_property
    def follow_ups(self) -> FollowUps:
        from agent.runs.follow_up import FollowUps

        return FollowUps(self.timers, self.calendar, self.progress, self.flags, self.settings, self.clock)

    @cached_property
    def evening_message(self) -> EveningMessage:
        from agent.pipeline.evening import EveningMessage
        from agent.pipeline.goal_progress import GoalProgress

        goals = GoalProgress(self.projects, self.vault, self.flags, self.settings)
        return EveningMessage(self.ledger, self.calendar, goals, self.flags, self.notifier, self.settings, self.clock)

    @cached_property
    def phone_sense(self) -> PhoneSense:
        from agent.pipeline.phone.ride import RideTrigger
        from agent.pipeline.phone.sense import PhoneSense
        from agent.pipeline.phone.weather import weather_at
        from agent.store.phone import Phone

        ride = RideTrigger(partial(weather_at, self.settings.weather.url, self.flags), self.settings, self.clock)
        return PhoneSense(Phone(self.store), [ride], self.flags, self.notifier, self.clock)

    @cached_property
    def chain_sense(self) -> ChainSense:
        from agent.pipeline.chain import ChainSense

        return ChainSense(
            self.plans, self.evening_message, self.ledger, self.flags, self.state, self.settings, self.clock
        )

    @cached_property
    def asker(self) -> Asker:
        from agent.pipeline.ask import Asker

        return Asker(self.writer, self.calendar_sense, self.ledger, self.state, self.settings, self.enqueue, self.clock)

    @cached_property
    def run_log(self) -> RunLog:
        from agent.pipeline.run_log import RunLog
        from agent.pipeline.sensors import FollowUpSensor

        sensor = FollowUpSensor(self.follow_ups, self.notices, self.settings)
        return RunLog(self.records, sensor, self.ledger, self.progress, self.settings)

    @cached_property
    def stamper(self) -> EventStamper:
        from agent.pipeline.settle import EventStamper

        return EventStamper(self.calendar, self.writer, self.timers, self.calendar_sense, self.settings, self.clock)

    @cached_property
    def waker(self) -> Waker:
        from agent.pipeline.wake import Waker

        return Waker(self.ledger, self.leases, self.vitals, self.pause, self.slots, self.enqueue, self.clock)

    @cached_property
    def step_runner(self) -> StepRunner:
        from agent.pipeline.steps import StepRunner

        return StepRunner(
            self.steps,
            self.continuity.check,
            self.waker,
            self.leases,
            self.flags,
            self.vitals,
            self.settings.tick,
            self.enqueue,
        )

    @cached_property
    def ticker(self) -> Ticker:
        from agent.pipeline.tick import Ticker

        return Ticker(self._check_stores, self.steps, self.waker, self.vitals, self.enqueue)

    @cached_property
    def steps(self) -> dict[str, Step]:
        """By name. Each is also the Celery task `morrow.NAME`."""
        from agent.pipeline.reconcile import AUDITED
        from agent.pipeline.steps import Step

        return {
            "calendar": Step(self._sense_calendar, lists_calendar=True),
            **{receiving_step(name): Step(partial(self._receive, name)) for name in self.channels.names},
            "chain": Step(lambda: self.chain_sense.sense()),
            "phone": Step(lambda: self.phone_sense.sense(), is_due=lambda: bool(self.settings.phone.token)),
            "accounts": Step(self.account_probes.run, lambda: bool(self.account_probes.due()), opens_runs=False),
            "waits": Step(self._keep_waits, is_due=lambda: self.waits.table.open_since() is not None),
            "quiet": Step(self._end_quiet_hours, is_due=lambda: self.quiet_hours.has_work(), opens_runs=False),
            "audit": Step(self._audit, is_due=lambda: not self.flags.get(AUDITED)),
            # Also for a channel that has been removed, whose runs and queue must still come to an end.
            **{delivery_step(name): self._delivery(name) for name in ALL_CHANNELS},
            "fallback": Step(self._fall_back, is_due=lambda: self.fallback.has_work(), opens_runs=False),
            "settle": Step(self._settle_tasks, is_due=lambda: False, opens_runs=False),  # the waker enqueues it
        }

    def start_pipeline(self) -> None:
        """When a pipeline worker comes up."""
        from agent.pipeline.reconcile import AUDITED

        self.continuity.start()
        self.flags.clear(AUDITED)
        self.account_probes.make_due()  # a password may have been corrected
        self.enqueue("tick", "")

    def run_without_model(self, run_id: str) -> None:
        """A `run:` command, a `say:` reminder or a control word."""
        from agent.pipeline.commands import run_command
        from agent.pipeline.reminders import send_reminder

        def work(attempt: Attempt) -> str:
            if attempt.run.lane == "control":
                return self.control_words.obey(attempt)
            if attempt.run.lane == "say":
                return send_reminder(attempt, self.sender, self.limits, self.notices)
            return run_command(attempt, self.sender, self.limits)

        self.executor.execute(run_id, work, ("command", "control", "say"))

    def _check_stores(self) -> None:
        from agent.knowledge.losses import lost_stores

        self.continuity.check_stores()
        lost_stores(self.settings.home)  # marks a new database or vault; health is what reports a lost one

    def _sense_calendar(self) -> None:
        self.calendar_sense.sense()
        self.timer_audit.reconcile_overdue()
        if self.hook_calls.waiting():
            from agent.pipeline.hooks import HookStarter

            sense, settings = self.calendar_sense, self.settings
            HookStarter(
                self.hook_calls, self.calendar, self.writer, sense, self.notices, settings, self.clock
            ).start_waiting()

    def _receive(self, channel: str) -> None:
        if channel in self.settings.messengers:
            self._receive_from_messenger(channel)
        else:
            self.inbox(channel).receive()

    def _fall_back(self) -> None:
        for channel in self.fallback.run():
            self.enqueue(delivery_step(channel), "")

    def _keep_waits(self) -> None:
        from agent.pipeline.waits import WaitingEvents, WaitKeeper

        def last_read(channel: str) -> datetime | None:
            return self.vitals.last_success(receiving_step(channel)) if channel in self.channels.names else self.clock()

        events = WaitingEvents(self.calendar, self.task_reader, self.writer, self.settings)
        WaitKeeper(self.waits, self.ledger, events, self.notifier, last_read, self.settings, self.clock).run()

    def _end_quiet_hours(self) -> None:
        for channel in self.quiet_hours.release():
            self.enqueue(delivery_step(channel), "")

    def _audit(self) -> None:
        from agent.pipeline.knowledge_check import KnowledgeCheck
        from agent.pipeline.retention import prune_files

        self.notices.tell_of_damaged_records(
            lambda keys: self.settings.translate("recovery.records_damaged", keys=keys)
        )
        self.calendar_audit.run()
        with log_and_continue("pruning traces"):  # they stay a little longer
            self.records.prune_traces(self.clock(), self.settings.clones.trace_days)
        with log_and_continue("pruning files"):  # the same
            prune_files(self.workspaces, self.files, self._files_in_use(), self.settings.workspace.keep_days)
        with log_and_continue("clearing unsent drafts"):  # the next audit tries again
            self.outbox.tidy()
        with log_and_continue("filing mail that was sent as the owner"):  # the same
            self.tidy_owner_mail()
        with log_and_continue("checking skills and notes"):  # the same
            KnowledgeCheck(self.skills, self.vault, self.flags, self.notices, self.settings).run()

    def _files_in_use(self) -> list[StoredFile]:
        """The attachments of all that is held for approval, waits out quiet hours, or is queued."""
        actions = (approval.action for approval in self.approvals.table.open())
        held = [action for action in actions if isinstance(action, OutgoingMessage)]
        messages = [*held, *self.quiet_hours.deferred.open(), *self.outgoing.open()]
        return [*(file for message in messages for file in message.attachments), *self.owner_mail_attachments()]

    def _settle_tasks(self) -> None:
        from agent.pipeline.settle import settle_tasks

        settle_tasks(self.ledger, self.reporter, self.run_log, self.stamper)

    def _delivery(self, channel: str) -> Step:
        """Mail's, `post`, also sees to approvals and the digest, whether or not there is a mailbox."""
        from agent.pipeline.delivery import deliver_queued, run_all
        from agent.pipeline.settle import settle_messages
        from agent.pipeline.steps import Step

        def run() -> None:
            settle = partial(settle_messages, self.ledger, self.reporter, self.run_log, self.channels, channel)
            shared = (self.approval_follow_up.run, self.digest.queue_if_due) if channel == MAIL else ()
            run_all(
                settle,
                *shared,
                partial(deliver_queued, self.outbox, channel, self._is_unchanged, self.continuity.check_before_acting),
                *([self._verdicts(channel).show] if channel in self.settings.messengers else []),
            )

        def is_due() -> bool:
            shared = channel == MAIL and (self.approval_follow_up.has_work() or self.digest.has_work())
            decided = channel in self.settings.messengers and self._verdicts(channel).has_work()
            return shared or decided or bool(self.outbox.queued(channel))

        return Step(run, is_due, opens_runs=False)
