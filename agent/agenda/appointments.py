"""All of the owner's calendars as one. What could not be read is always part of the answer."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from agent.agenda.free_time import is_busy
from agent.agenda.listing import event_line
from agent.core.appointments import AppointmentChange, OwnerCalendar, WritableCalendar, version_of
from agent.core.calendar import Event, Span
from agent.core.clock import Clock
from agent.core.errors import InputError, Outage, Rejected, Stale
from agent.core.run import stable_key
from agent.text.catalog import Reason, reason

_TRIES = 3  # of a write that something harmless, such as a guest's answer, overtakes


@dataclass(frozen=True)
class Source:
    calendar: OwnerCalendar
    watched: Callable[[], AbstractContextManager[object]] = nullcontext  # puts an outage into health


@dataclass(frozen=True)
class Appointment:
    calendar: str
    event: Event
    span: Span

    @property
    def handle(self) -> str:
        """What a model calls it. A UID is outside text, and this also stops matching once the appointment changes."""
        return f"{self.span[0]:%Y%m%d}-{stable_key(self.calendar, self.event.id, version_of(self.event))[:8]}"


@dataclass
class Listing:
    appointments: list[Appointment] = field(default_factory=list)  # in order
    unread: dict[str, Reason] = field(default_factory=dict)  # whole calendars, by name
    damaged: list[Reason] = field(default_factory=list)  # single appointments

    @property
    def events(self) -> list[Event]:
        return [each.event for each in self.appointments]

    @property
    def gaps(self) -> list[Reason]:
        return [*self.unread.values(), *self.damaged]

    def clashes(self, change: AppointmentChange) -> list[Appointment]:
        return [each for each in self.appointments if is_busy(each.event) and not is_subject(each.event, change)]


class Appointments:
    def __init__(self, sources: Mapping[str, Source], clock: Clock) -> None:
        self._sources = sources
        self._clock = clock

    @property
    def names(self) -> list[str]:
        return list(self._sources)

    def between(self, start: datetime, end: datetime, *, wait: bool = True) -> Listing:
        """With `wait`, a calendar that is down raises Outage. Without, it is named in the listing."""
        listing = Listing()
        for name, source in self._sources.items():
            try:
                with source.watched():
                    events = source.calendar.events(start, end)
            except (Rejected, Outage) as error:
                if wait and isinstance(error, Outage):
                    raise
                listing.unread[name] = reason("appointments.unreadable", name=name, cause=str(error))
                continue
            timed = [Appointment(name, each, (each.start, each.end)) for each in events if each.start and each.end]
            listing.appointments += timed
            if len(timed) < len(events):
                listing.damaged.append(reason("appointments.damaged", name=name, count=len(events) - len(timed)))
        listing.appointments.sort(key=lambda each: (each.span, each.calendar, each.event.id))
        return listing

    def find(self, handle: str) -> Appointment | None:
        """None when it has been changed or deleted since it was listed."""
        handle = handle.strip().lower().removeprefix("appointment").strip()
        try:
            day = datetime.strptime(handle.partition("-")[0], "%Y%m%d").replace(tzinfo=UTC)
            listing = self.between(day - timedelta(seconds=1), day + timedelta(days=1))
        except (ValueError, OverflowError):
            raise InputError("That is not an appointment's id. list_events shows them.") from None
        return next((each for each in listing.appointments if each.handle == handle), None)

    def calendar_for_new(self, name: str) -> str:
        """The one that is named, or the only one that can be written to."""
        named = [each for each in self._sources if each.casefold() == name.strip().casefold()]
        if name.strip() and not named:
            raise InputError(f"There is no such calendar. The owner's are: {', '.join(self._sources)}.")
        writable = [each for each in named or self._sources if self.is_writable(each)]
        if len(writable) > 1:
            raise InputError(f"Say which calendar: {', '.join(writable)}.")
        if not writable:
            raise InputError(reason("appointments.read_only", name=", ".join(named or self._sources)))
        return writable[0]

    def is_writable(self, name: str) -> bool:
        try:
            with self._opened(name) as calendar:
                return calendar.is_writable()
        except (Rejected, InputError):
            return False

    def apply(self, change: AppointmentChange) -> None:
        """Safe to repeat. Raises InputError or Rejected if it must not or cannot be done, and Outage to try later."""
        if change.calendar not in self._sources:
            raise InputError(reason("appointments.no_calendar", name=change.calendar))
        if change.kind == "add":
            return self._add(change)
        for _ in range(_TRIES):
            try:
                return self._change(change)
            except Stale:
                continue
        raise InputError(reason("appointments.changed"))

    def _add(self, change: AppointmentChange) -> None:
        with self._opened(change.calendar) as calendar:
            if change.end <= self._clock() and not any(is_subject(e, change) for e in calendar.events(*change.span)):
                raise InputError(reason("appointments.past"))
            if calendar.add(change) is None:
                raise InputError(reason("appointments.stays_deleted"))

    def _change(self, change: AppointmentChange) -> None:
        with self._opened(change.calendar) as calendar:
            if not calendar.is_writable():  # or one that is no longer shared would pass for a cancellation
                raise InputError(reason("appointments.read_only", name=change.calendar))
            event = calendar.get(change.event_id)
            if event is None or event.deleted:
                if change.kind == "move":
                    raise InputError(reason("appointments.changed"))
            elif change.kind == "move" and (event.start, event.end, event.all_day) == (*change.span, change.all_day):
                return  # an earlier try arrived
            elif version_of(event) != change.version or event.recurs or not event.organized_here:
                raise InputError(reason("appointments.changed"))
            elif change.end <= self._clock():
                raise InputError(reason("appointments.past"))
            elif change.kind == "move":
                calendar.move(event, change.span, all_day=change.all_day)
            else:
                calendar.cancel(event)

    @contextmanager
    def _opened(self, name: str) -> Iterator[WritableCalendar]:
        source = self._sources[name]
        if not isinstance(source.calendar, WritableCalendar):
            raise InputError(reason("appointments.read_only", name=name))
        with source.watched():
            yield source.calendar


def appointment_lines(listing: Listing, zone: ZoneInfo) -> list[str]:
    """For the planner, with no outside text. A server may have worded the cause of an outage, so that is left out."""
    return [
        *(f"The calendar {name} cannot be read now, so the day may hold more than this." for name in listing.unread),
        *(gap.words("en") for gap in listing.damaged),
        *(event_line(event, zone) for event in listing.events if event.answer != "declined"),
    ]


def is_subject(event: Event, change: AppointmentChange) -> bool:
    """Whether this is the appointment that the change makes or changes."""
    return event.id == change.event_id or event.id.endswith(change.key)
