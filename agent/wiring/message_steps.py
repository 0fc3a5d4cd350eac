"""What receives, answers and delivers messages."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, cast

from agent.core.errors import InputError
from agent.messaging.digest import Digest
from agent.messaging.held_replies import HeldReplies
from agent.text.catalog import reason
from agent.wiring.calendar_steps import CalendarSteps

if TYPE_CHECKING:
    from agent.channels.messenger.channel import MessengerChannel
    from agent.core.channel import Attachment
    from agent.core.run import Run
    from agent.messaging.held import Approval
    from agent.pipeline.approved import ApprovalFollowUp
    from agent.pipeline.control import ControlWords
    from agent.pipeline.inbox import Inbox
    from agent.pipeline.report import Reporter
    from agent.runs.approved_calls import ApprovedCalls
    from agent.runs.messages import RunMessages
    from agent.runs.sending import Sender
    from agent.runs.stopping import Stopper
    from agent.wiring import Services


class MessageSteps(CalendarSteps):
    def inbox(self, channel: str) -> Inbox:
        from agent.pipeline.answers import AnswerRouter
        from agent.pipeline.inbox import Bookmark, Inbox
        from agent.pipeline.screening import OthersMessages
        from agent.pipeline.triage import Triage

        settings = self.settings
        others = OthersMessages(self.threads, self.notices, self.notifier, self.limits, self._recheck_event, settings)
        triage = Triage(
            self.threads,
            self.owner_words,
            self.held_replies,
            others,
            self.stopper,
            AnswerRouter(self.waits, self.threads),
            settings,
        )
        bookmark = Bookmark(channel, self.flags, self.message_store(channel), settings.tick)
        return Inbox(channel, self.channels[channel], triage, self.ledger, bookmark, self.state, self.clock)

    @cached_property
    def held_replies(self) -> HeldReplies:
        return HeldReplies(
            self.approvals, self.threads, self.channels, self.outgoing, self.flags, lambda: bool(self.waits.questions())
        )

    @cached_property
    def run_messages(self) -> RunMessages:
        from agent.pipeline.answers import AnswerRouter
        from agent.runs.messages import RunMessages
        from agent.runs.voice import VoiceNotes

        take = AnswerRouter(self.waits, self.threads).take_owner_answer
        voice = VoiceNotes(self._transcribe, self._keep_transcript, take, self.threads, self.notifier, self.settings)
        return RunMessages(self.channels, self.threads, self.held_replies, voice, self.settings)

    @cached_property
    def stopper(self) -> Stopper:
        from agent.runs.stopping import Stopper

        return Stopper(self.ledger, self.flags, self.clock)

    @cached_property
    def sender(self) -> Sender:
        from agent.runs.sending import Sender

        return Sender(
            self.channels,
            self.outbox,
            self.approvals,
            self.held_replies,
            self.limits,
            self.settings,
            self.redact,
            self.clock,
        )

    @cached_property
    def reporter(self) -> Reporter:
        from agent.pipeline.report import Reporter

        return Reporter(self.notifier, self.notices, self.limits, self.settings)

    @cached_property
    def control_words(self) -> ControlWords:
        from agent.pipeline.approval_words import ApprovalWords
        from agent.pipeline.control import ControlWords

        status, words = self.status.markdown, ApprovalWords(self.approvals, self.held_replies, self.settings)
        return ControlWords(
            self.pause,
            words,
            status,
            self.stopper,
            self.threads,
            self.notifier,
            self.limits,
            self.settings,
            self.enqueue,
        )

    @cached_property
    def approval_follow_up(self) -> ApprovalFollowUp:
        from agent.pipeline.approved import ApprovalFollowUp, Effects
        from agent.wiring.held_kinds import held_kinds

        def check(approval: Approval) -> None:
            self.continuity.check_before_acting()
            if not self._is_unchanged(approval.event_id, approval.edition):
                raise InputError(reason("messaging.task_changed"))

        effects = Effects(self.outgoing, self.vault, held_kinds(cast("Services", self)), self.clock)
        return ApprovalFollowUp(
            self.approvals,
            effects,
            check,
            self.position.advance,
            self.notifier,
            self.notices,
            self.settings,
            self.clock,
        )

    @cached_property
    def approved_calls(self) -> ApprovedCalls:
        from agent.runs.approved_calls import ApprovedCalls

        return ApprovedCalls(self.approvals, self.timers, self.flags, self.settings, self.clock)

    @cached_property
    def digest(self) -> Digest:
        return Digest(self.store, self.outgoing, self.notifier, self.limits, self.settings)

    def _transcribe(self, recording: Attachment) -> str:
        from agent.models.transcription import transcribe

        return transcribe(self.settings, recording)

    def _keep_transcript(self, run: Run, transcript: str) -> None:
        cast("MessengerChannel", self.channels[run.channel]).keep_transcript(run.message_id, transcript)

    def _is_unchanged(self, event_id: str, edition: str) -> bool:
        from agent.pipeline.delivery import is_unchanged

        return not event_id or is_unchanged(self.calendar, event_id, edition)

    def _recheck_event(self, event_id: str) -> None:
        seen = self.clock()
        if event := self.calendar.get(event_id):
            self.calendar_sense.open_due([event], seen)
