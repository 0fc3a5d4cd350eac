"""Held actions, and what became of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from agent.agenda.markers import edition_of
from agent.core.errors import InputError
from agent.messaging.approvals import Approvals
from agent.messaging.held import Approval, Fate
from agent.text.catalog import Reason
from agent.web.calendar_cache import CalendarCache


@dataclass(frozen=True)
class HeldCard:
    approval: Approval
    fate: Fate
    cause: Reason | None = None  # why it did not go
    task_changed: bool = False  # so it would be dropped even if approved
    allowable: Sequence[str] = ()  # the addresses that "always allow" would add


def held_cards(shown: list[Approval], approvals: Approvals, calendar: CalendarCache) -> list[HeldCard]:
    listing = calendar.by_id(approval.event_id for approval in shown)
    editions = {event.id: edition_of(event) for event in listing.events if not event.deleted}
    cards = []
    for approval in shown:
        fate, cause = approvals.fate(approval)
        changed = bool(listing.current and approval.event_id) and editions.get(approval.event_id) != approval.edition
        allowable = []
        with suppress(InputError):  # health names a damaged state file
            allowable = approvals.allowable(approval)
        cards.append(HeldCard(approval, fate, cause, changed and fate in ("held", "approved"), allowable))
    return cards
