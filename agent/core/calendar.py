"""What Morrow needs from a calendar. Any call may raise Outage or Rejected."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol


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
    creator: str = ""
    organizer: str = ""
    organized_here: bool = False  # the organizer is the calendar that was asked
    series_id: str = ""  # set on an instance of a series
    original_start: datetime | None = None
    recurs: bool = False  # set on the series itself
    location: str = ""
    link: str = ""
    etag: str = ""
    properties: Mapping[str, str] = field(default_factory=dict)  # the private ones


class Calendar(Protocol):
    def events(
        self,
        start: datetime | None = None,
        end: datetime | None = None,
        *,
        calendar_id: str | None = None,
        deleted: bool = False,
        updated_since: datetime | None = None,
        having: tuple[str, str] | None = None,
        instances: bool = True,
    ) -> list[Event]:
        """Every ordinary event that overlaps the span, from all pages. `having` is one private property."""

    def get(self, event_id: str, *, calendar_id: str | None = None) -> Event | None:
        """None when there is no trace of it."""

    def insert(
        self, event_id: str, title: str, description: str, start: datetime, end: datetime, properties: Mapping[str, str]
    ) -> Event:
        """Create a once-only event that rings no reminder. Raises Duplicate."""

    def patch(
        self,
        event_id: str,
        *,
        etag: str = "",
        span: tuple[datetime, datetime] | None = None,
        colour: str | None = None,
        location: str | None = None,
        properties: Mapping[str, str] | None = None,
    ) -> Event:
        """Raises Stale when `etag` is given and no longer current."""

    def delete(self, event_id: str) -> None:
        """Succeeds when the event is already gone."""
