"""The `phone` toolset: the latest that the owner's phone has reported."""

from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.policy.permissions import may_locate_owner
from agent.store.phone import Phone


class PhoneTools:
    def __init__(self, phone: Phone, clock: Clock) -> None:
        self._phone = phone
        self._clock = clock

    @tool(reads="own", read_only=True)
    def locate_owner(self, clone: Clone) -> str:
        """The owner's last position."""
        if not may_locate_owner(clone.grant):
            raise InputError("This run may not ask where the owner is.")
        position = self._phone.trail().latest.position
        if position is None:
            return "The phone has reported no position."
        when = clone.attempt.settings.format_time(position.at)
        minutes = int((self._clock() - position.at).total_seconds() // 60)
        altitude = "" if position.altitude is None else f", altitude {round(position.altitude)} m"
        return f"At {when} ({minutes} min ago): {position.in_words() or 'place unknown'}{altitude}"
