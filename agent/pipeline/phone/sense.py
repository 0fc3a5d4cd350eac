"""Show each trigger what the phone has reported since the last tick, and send its message once."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Protocol

from agent.core.clock import Clock
from agent.core.phone import FRESH, Situation
from agent.core.run import stable_key
from agent.messaging.notifier import Notifier
from agent.store.flags import Flags
from agent.store.phone import Phone


class PhoneTrigger(Protocol):
    name: str
    cooldown: timedelta

    def fires(self, before: Situation, after: Situation, latest: Situation) -> bool: ...

    def message(self, then: Situation, latest: Situation) -> tuple[str, str]:
        """The subject and the body."""


class PhoneSense:
    def __init__(
        self, phone: Phone, triggers: Sequence[PhoneTrigger], flags: Flags, notifier: Notifier, clock: Clock
    ) -> None:
        self._phone = phone
        self._triggers = triggers
        self._flags = flags
        self._notifier = notifier
        self._clock = clock

    def sense(self) -> None:
        trail = self._phone.trail()
        for before, after in trail.unseen():
            if after.at and self._clock() - after.at <= FRESH:
                for trigger in self._triggers:
                    if trigger.fires(before, after, trail.latest):
                        self._send(trigger, after, trail.latest)
        self._phone.mark_seen(trail.latest)

    def _send(self, trigger: PhoneTrigger, then: Situation, latest: Situation) -> None:
        # The cooldown holds its message's key, so a crash between setting it and queueing still sends that message.
        key, cooldown = stable_key(trigger.name, then.at, then.number), f"cooldown:{trigger.name}"
        if self._flags.set_once(cooldown, key, trigger.cooldown) or self._flags.value(cooldown) == key:
            self._notifier.send(key, *trigger.message(then, latest), can_wait=False)
