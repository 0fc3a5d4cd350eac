"""The steps of the tick that read the calendar."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from agent.wiring.watch import WatchParts

if TYPE_CHECKING:
    from agent.pipeline.calendar_sense import CalendarSense
    from agent.pipeline.reconcile import CalendarAudit, TimerAudit


class CalendarSteps(WatchParts):
    @cached_property
    def calendar_sense(self) -> CalendarSense:
        from agent.agenda.repeats import RepeatCheck
        from agent.pipeline.calendar_sense import CalendarSense
        from agent.pipeline.look_back import LookBack
        from agent.pipeline.task_review import TaskReview

        late = self.settings.loop.late
        look_back = LookBack(self.flags, self.state, late, self.clock)
        repeats = RepeatCheck(self.calendar, self.ledger, self.flags, self.notices, self.settings)
        review = TaskReview(self.ledger, self.calendar, self.task_reader, self.pause, self.settings, self.clock)
        return CalendarSense(
            self.calendar,
            self.ledger,
            look_back,
            repeats,
            review,
            self.event_warnings,
            late,
            self.clock,
            self.continuity.check_listing,
            self.task_alarms,
        )

    @cached_property
    def timer_audit(self) -> TimerAudit:
        from agent.pipeline.reconcile import TimerAudit

        return TimerAudit(self.timers, self.calendar, self.ledger, self.calendar_sense, self.settings, self.clock)

    @cached_property
    def calendar_audit(self) -> CalendarAudit:
        from agent.pipeline.reconcile import CalendarAudit

        sense, tick = self.calendar_sense, self.settings.tick
        return CalendarAudit(self.calendar, sense, self.timer_audit, self.flags, tick, self.clock)
