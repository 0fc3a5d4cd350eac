"""The tick and its other steps."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

from agent.wiring.message_steps import MessageSteps

if TYPE_CHECKING:
    from agent.pipeline.evening import EveningMessage
    from agent.pipeline.phone.sense import PhoneSense
    from agent.runs.follow_up import FollowUps
    from agent.runs.plans import Plans


class PipelineParts(MessageSteps):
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

        return EveningMessage(self.ledger, self.calendar, self.flags, self.notifier, self.settings, self.clock)

    @cached_property
    def phone_sense(self) -> PhoneSense:
        from agent.pipeline.phone.ride import RideTrigger
        from agent.pipeline.phone.sense import PhoneSense
        from agent.pipeline.phone.weather import weather_at
        from agent.store.phone import Phone

        ride = RideTrigger(partial(weather_at, self.settings.weather.url, self.flags), self.settings, self.clock)
        return PhoneSense(Phone(self.store), [ride], self.flags, self.notifier, self.clock)
