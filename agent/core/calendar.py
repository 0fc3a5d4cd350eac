"""What Morrow needs from a calendar. Any call may raise Outage or Rejected."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple, Protocol
from zoneinfo import ZoneInfo

from agent.core.run import Outcome

Author = Literal["owner", "morrow", "outsider"]
Span = tuple[datetime, datetime]
Answer = Literal["accepted", "tentative", "declined", "unanswered"]


class Attendee(NamedTuple):
    address: str
    name: str
    answer: Answer


@dataclass(frozen=True)
class Event:
    """Times are UTC and addresses lower case. A deleted event may hold nothing but its id."""

    id: str
    title: str = ""
    description: str = ""
    start: datetime | None = None
    end: datetime | None = None
    all_day: bool = False  # start and end are then the owner's midnights
    deleted: bool = False
    author: Author = "outsider"  # each kind of calendar has its own rule for this
    creator: str = ""  # only to show, where the calendar knows it
    organizer: str = ""  # likewise
    appointment: bool = False  # it is on one of the owner's other calendars
    attendees: tuple[Attendee, ...] = ()  # of an appointment, besides the owner
    answer: Answer | None = None  # the owner's own, where they are invited
    takes_time: bool = True  # false for an appointment that is marked as free
    organized_here: bool = False  # false for an invitation
    series_id: str = ""  # set on an instance of a series
    original_start: datetime | None = None  # where the series puts this instance, before any move
    recurs: bool = False  # set on the series itself
    location: str = ""
    link: str = ""
    etag: str = ""  # changes whenever the event does
    properties: Mapping[str, str] = field(default_factory=dict)  # Morrow's own, which calendar apps do not show


@dataclass(frozen=True)
class Repeat:
    rule: str  # an RRULE, such as FREQ=WEEKLY
    zone: ZoneInfo  # whose wall clock the instances keep
    skipped: frozenset[datetime] = frozenset()


class Calendar(Protocol):
    """Morrow's list of work."""

    def events(
        self,
        start: datetime | None = None,
        end: datetime | None = None,
        *,
        deleted: bool = False,
        updated_since: datetime | None = None,
        having: tuple[str, str] | None = None,
        instances: bool = True,
    ) -> list[Event]:
        """Every event that overlaps the span, in order. Without `instances`, a series comes as one event.

        `having` is a property and its value. `updated_since` only saves work: older events may be listed too.
        """

    def get(self, event_id: str) -> Event | None:
        """None when there is no trace of it. A deleted event may or may not leave one, with `deleted` set."""

    def instance(self, series_id: str, original_start: datetime) -> Event | None:
        """The instance that a series puts at this time, wherever it is now."""

    def insert(
        self,
        event_id: str,
        title: str,
        description: str,
        start: datetime,
        end: datetime,
        properties: Mapping[str, str],
        repeat: Repeat | None = None,
    ) -> Event:
        """Create an event that rings no reminder. The id is 32 hex digits.

        Raises Duplicate if it exists, or did until someone deleted it.
        """

    def patch(
        self,
        event_id: str,
        *,
        etag: str = "",
        title: str | None = None,
        description: str | None = None,
        span: Span | None = None,
        outcome: Outcome | None = None,
        location: str | None = None,
        properties: Mapping[str, str] | None = None,
    ) -> Event:
        """Change only what is given. `outcome` sets the colour. Raises Stale when `etag` is no longer current."""

    def delete(self, event_id: str) -> None:
        """Succeeds when the event is already gone."""
