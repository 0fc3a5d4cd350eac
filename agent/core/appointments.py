"""What Morrow needs from one of the owner's own calendars. Any call may raise Outage or Rejected."""

from datetime import datetime
from typing import Literal, Protocol, runtime_checkable

from pydantic import BaseModel

from agent.core.calendar import Event, Span
from agent.core.run import stable_key
from agent.core.settings import Settings


class AppointmentChange(BaseModel, frozen=True):
    """All that is needed to make one change, now or after the owner has approved it."""

    key: str  # for a new appointment, also its id
    kind: Literal["add", "move", "cancel"]
    calendar: str
    title: str
    start: datetime  # as it is to be; for a cancellation, as it is
    end: datetime
    all_day: bool = False
    place: str = ""
    notes: str = ""
    people: tuple[str, ...] = ()  # who would be notified
    event_id: str = ""
    version: str = ""  # of the appointment as the clone saw it
    before: tuple[datetime, datetime, bool] | None = None  # a moved one's old times, and whether it lasted all day
    exposed: bool = False

    @property
    def span(self) -> Span:
        return self.start, self.end


class OwnerCalendar(Protocol):
    """Its events are appointments, never tasks."""

    def events(self, start: datetime, end: datetime) -> list[Event]:
        """Every appointment that overlaps the span, each series as its instances. An unreadable one has no times."""


@runtime_checkable
class WritableCalendar(OwnerCalendar, Protocol):
    def get(self, event_id: str) -> Event | None:
        """As it is now. A deleted appointment is None, or has `deleted` set."""

    def is_writable(self) -> bool:
        """Whether the server lets this login write."""

    def add(self, change: AppointmentChange) -> Event | None:
        """Safe to repeat. None if it was added before and has been deleted since."""

    def move(self, event: Event, span: Span, *, all_day: bool) -> None:
        """Raises Stale when the event's etag is no longer current, as `cancel` does."""

    def cancel(self, event: Event) -> None: ...


def own_addresses(settings: Settings) -> frozenset[str]:
    """Those under which the owner may organize or be invited. They give no authority."""
    return frozenset((*settings.owner.emails, *(each.own_address for each in settings.accounts.values()))) - {""}


def version_of(event: Event) -> str:
    """Unlike an etag, it stays the same when a guest answers or another instance of the series changes."""
    guests = sorted(each.address for each in event.attendees)
    return stable_key(event.title, event.description, event.location, event.start, event.end, event.all_day, guests)
