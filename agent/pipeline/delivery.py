"""The parts of a channel's delivery step."""

from collections.abc import Callable

from agent.agenda.markers import edition_of
from agent.core.calendar import Calendar
from agent.core.channel import OutgoingMessage
from agent.messaging.outbox import Outbox
from agent.pipeline.batches import process_each

IsUnchanged = Callable[[str, str], bool]  # an event's id and edition


def is_unchanged(calendar: Calendar, event_id: str, edition: str) -> bool:
    """Whether the task that a delayed action came from still stands."""
    event = calendar.get(event_id)
    return event is not None and not event.deleted and edition_of(event) == edition


def deliver_queued(
    outbox: Outbox, channel: str, is_unchanged: IsUnchanged, check_before_acting: Callable[[], None]
) -> None:
    def deliver(message: OutgoingMessage) -> None:
        check_before_acting()
        outbox.deliver(message.key, lambda each: is_unchanged(each.event_id, each.edition))

    process_each(outbox.queued(channel), deliver, "delivering a message", reraise=Exception)


def run_all(*parts: Callable[[], None]) -> None:
    """A failure in one part stops no other. The last is raised at the end, so that health has its cause."""
    failure = None
    for part in parts:
        try:
            part()
        except Exception as error:
            failure = error
    if failure:
        raise failure
