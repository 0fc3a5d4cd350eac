"""The phone sense: show each trigger what has changed, and mail what it has to say, once."""

from datetime import timedelta
from typing import Protocol

from agent.core.phone import FRESH, Situation
from agent.core.run import stable_key
from agent.core.settings import Settings
from agent.pipeline.triggers import ride
from agent.store.phone import Phone
from agent.wiring import Services


class Trigger(Protocol):
    """A module of `agent.pipeline.triggers`."""

    NAME: str
    COOLDOWN: timedelta

    def fires(self, before: Situation, after: Situation, latest: Situation, settings: Settings) -> bool: ...

    def write(self, services: Services, then: Situation, latest: Situation) -> tuple[str, str]:
        """The mail's subject and body."""


TRIGGERS: tuple[Trigger, ...] = (ride,)


def sense_phone(services: Services) -> None:
    phone = Phone(services.store)
    trail = phone.trail()
    for before, after in trail.unseen():
        if after.at and services.clock() - after.at <= FRESH:
            for trigger in TRIGGERS:
                if trigger.fires(before, after, trail.latest, services.settings):
                    _fire(services, trigger, after, trail.latest)
    phone.mark_seen(trail.latest)


def _fire(services: Services, trigger: Trigger, then: Situation, latest: Situation) -> None:
    # The cooldown names the mail that it is for, so a sense that died in between still sends that one.
    key, cooldown = stable_key(trigger.NAME, then.at, then.number), f"cooldown:{trigger.NAME}"
    if services.flags.set_once(cooldown, key, trigger.COOLDOWN) or services.flags.value(cooldown) == key:
        services.notifier.send(key, *trigger.write(services, then, latest))
