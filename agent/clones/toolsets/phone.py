"""The `phone` toolset: the latest that the owner's phone has reported."""

from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.errors import InputError
from agent.store.phone import Phone


@tool
def locate_owner(clone: Clone) -> str:
    """The owner's last position."""
    if clone.grant.origin not in ("owner", "planner") or "phone" not in (clone.grant.tools or ()):
        raise InputError("This run may not ask where the owner is.")
    position = Phone(clone.services.store).trail().latest.position
    if position is None:
        return "The phone has reported no position."
    when = position.at.astimezone(clone.settings.zone)
    minutes = int((clone.services.clock() - position.at).total_seconds() // 60)
    altitude = "" if position.altitude is None else f", altitude {round(position.altitude)} m"
    return f"At {when:%Y-%m-%d %H:%M} ({minutes} min ago): {position.in_words() or 'place unknown'}{altitude}"
