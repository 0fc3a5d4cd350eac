"""Held actions, and what became of them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from agent.agenda.markers import edition_of
from agent.core.channel import OutgoingMessage
from agent.messaging.approvals import Approval
from agent.store.table import Table
from agent.text.catalog import Reason
from agent.web.calendar_cache import CalendarCache

Fate = Literal["held", "approved", "sent", "applied", "unsent", "in_doubt", "rejected", "withdrawn", "expired"]


@dataclass(frozen=True)
class HeldCard:
    approval: Approval
    fate: Fate
    cause: Reason | None = None  # why it did not go
    task_changed: bool = False  # so it would be dropped even if approved


def held_cards(
    approvals: list[Approval], outgoing: Table[OutgoingMessage], calendar: CalendarCache, now: datetime
) -> list[HeldCard]:
    listing = calendar.by_id(approval.event_id for approval in approvals)
    editions = {event.id: edition_of(event) for event in listing.events if not event.deleted}
    cards = []
    for approval in approvals:
        fate, cause = fate_of_approval(approval, outgoing, now)
        changed = bool(listing.current and approval.event_id) and editions.get(approval.event_id) != approval.edition
        cards.append(HeldCard(approval, fate, cause, changed and fate in ("held", "approved")))
    return cards


def fate_of_approval(approval: Approval, outgoing: Table[OutgoingMessage], now: datetime) -> tuple[Fate, Reason | None]:
    if approval.state != "carried out":
        return "expired" if approval.state == "held" and now >= approval.expires else approval.state, None
    message = outgoing.get(approval.action.key) if isinstance(approval.action, OutgoingMessage) else None
    return fate_of_message(message) if message else ("applied", None)


def fate_of_message(message: OutgoingMessage) -> tuple[Fate, Reason | None]:
    fates: dict[str, Fate] = {"queued": "approved", "sent": "sent", "unknown": "in_doubt"}
    return fates.get(message.state, "unsent"), message.cause
