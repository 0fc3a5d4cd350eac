"""The part of the `calendar` toolset that looks after the owner's own time."""

import re
from datetime import datetime, timedelta
from email.utils import parseaddr
from zoneinfo import ZoneInfo

from agent.agenda.appointments import Appointment, Appointments, Listing, is_subject
from agent.agenda.free_time import busy_spans, free_spans, intersection, rounded_up, working_spans
from agent.agenda.listing import event_line, is_outside, span_text
from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.appointments import AppointmentChange, own_addresses, version_of
from agent.core.calendar import Span
from agent.core.clock import Clock, at, day_span, parse_day, parse_moment
from agent.core.errors import InputError
from agent.core.run import RETENTION, stable_key
from agent.core.secrets import Redactor
from agent.core.settings import ADDRESS, Settings
from agent.core.settings.owner import zone_named
from agent.messaging.held import HeldAction
from agent.policy.permissions import appointment_needs_approval
from agent.runs.sending import Sender
from agent.store.flags import Flags
from agent.text.catalog import reason
from agent.text.strings import encodable, one_line, shorten

CHANGES_A_RUN = 50
MOST_GUESTS = 50
LONGEST_SEARCH = timedelta(days=62)
LONGEST_APPOINTMENT = timedelta(days=366)
_LONGEST_TEXTS = {"title": 500, "place": 500, "notes": 4000}  # within what Google keeps
_DATE_ALONE = re.compile(r"\s*[\d-]{8,10}\s*")
_MOST_CLASHES = 10


class FreeTimeTools:
    def __init__(self, appointments: Appointments, clock: Clock) -> None:
        self._appointments = appointments
        self._clock = clock

    @tool(reads="own", read_only=True)
    def find_free_time(
        self, clone: Clone, start: str, end: str, minutes: int = 30, their_zone: str = "", any_hour: bool = False
    ) -> str:
        """When the owner is free, in working hours unless any_hour. their_zone: a guest's IANA zone, to suit too."""
        settings = clone.attempt.settings
        zone, theirs = settings.zone_for(start), _zone(their_zone)
        first, last = _read_span(start, end, zone)[0]
        span = max(first, rounded_up(self._clock())), last
        if not timedelta(0) < span[1] - span[0] <= LONGEST_SEARCH:
            raise InputError(f"end must be still ahead, and at most {LONGEST_SEARCH.days} days after start.")
        if not 1 <= minutes <= LONGEST_SEARCH // timedelta(minutes=1):
            raise InputError("minutes must be at least 1, and fit between start and end.")
        listing = self._appointments.between(*span)
        if listing.unread:
            raise InputError(f"Free time cannot be worked out. {listing.gaps[0].words('en')}")
        allowed = [span] if any_hour else working_spans(span, settings.owner, zone)
        if theirs:
            allowed = intersection(allowed, working_spans(span, settings.owner, theirs))
        lines = [
            _with_weekday(each, zone) + (f" ({theirs.key}: {_with_weekday(each, theirs)})" if theirs else "")
            for each in free_spans(allowed, busy_spans(listing.events), timedelta(minutes=minutes))
        ]
        heading = f"Free, in {zone.key}:" if lines else f"No free time of {minutes} minutes in those hours."
        whole_days = [each for each in listing.events if each.all_day and not each.takes_time]
        notes = [f"Marked as free, so not counted: {event_line(each, zone)}" for each in whole_days]
        return "\n".join([heading, *lines, *notes, *(gap.words("en") for gap in listing.damaged)])


class AppointmentTools:
    def __init__(
        self, appointments: Appointments, sender: Sender, flags: Flags, redact: Redactor, clock: Clock
    ) -> None:
        self._appointments = appointments
        self._sender = sender
        self._flags = flags
        self._redact = redact
        self._clock = clock

    @tool(reads="own")
    def add_appointment(
        self,
        clone: Clone,
        title: str,
        start: str,
        end: str,
        place: str = "",
        notes: str = "",
        invite: list[str] | None = None,
        calendar: str = "",
    ) -> str:
        """Add to the owner's own calendar. Dates alone are whole days, end included. invite: addresses."""
        settings = clone.attempt.settings
        span, all_day = _read_span(start, end, settings.zone_for(start))
        title, place = one_line(self._text("title", title), 500), one_line(self._text("place", place), 500)
        if not title:
            raise InputError("Give the appointment a title.")
        guests = _guests(invite or [], settings)
        name = self._appointments.calendar_for_new(calendar)
        change = AppointmentChange(
            key=stable_key(clone.run.keys, "appointment", name, title, *span, guests),
            kind="add",
            calendar=name,
            title=title,
            start=span[0],
            end=span[1],
            all_day=all_day,
            place=place,
            notes=self._text("notes", notes),
            people=guests,
            exposed=clone.run.grant.exposed,
        )
        listing = self._around(change)
        others = [each for each in listing.events if not is_subject(each, change) and each.answer != "declined"]
        if any((each.title.casefold(), each.start, each.end) == (title.casefold(), *span) for each in others):
            return "Nothing was added, and nobody invited: the owner's calendar already has this appointment."
        earlier = clone.attempt.effect(change.key)
        was_added = earlier and earlier.description and earlier.description.code == "appointments.done_add"
        if was_added and not listing.unread and not any(is_subject(each, change) for each in listing.events):
            raise InputError("Not added again: this job added it before, and it has been moved or deleted since.")
        return self._make(clone, change, listing)

    @tool(reads="own")
    def change_appointment(self, clone: Clone, id: str, start: str, end: str = "") -> str:
        """Move an appointment from list_events; start "cancel" deletes it."""
        # Kept, because after a crash the id no longer finds an appointment that has just been moved.
        call = stable_key(clone.run.keys, "appointment", id, start, end, clone.call_id)
        if saved := self._flags.value(f"appointment:{call}"):
            change = AppointmentChange.model_validate_json(saved)
        else:
            change = self._planned_change(clone, call, id, start, end)
            self._flags.set(f"appointment:{call}", change.model_dump_json())
        return self._make(clone, change, self._around(change) if change.kind == "move" else Listing())

    def _planned_change(self, clone: Clone, call: str, handle: str, start: str, end: str) -> AppointmentChange:
        zone = clone.attempt.settings.zone_for(start)
        if (found := self._appointments.find(handle)) is None:
            raise InputError("Nothing was done: that appointment has changed or gone since it was listed. List again.")
        event, cancel = found.event, start.strip().lower() == "cancel"
        if not event.organized_here:
            raise InputError("That is someone else's appointment. Only the owner can answer or remove it.")
        if not self._appointments.is_writable(found.calendar):
            raise InputError(reason("appointments.read_only", name=found.calendar))
        span, all_day = (found.span, event.all_day) if cancel else _moved_span(found, start, end, zone)
        change = AppointmentChange(
            key=call,
            kind="cancel" if cancel else "move",
            calendar=found.calendar,
            title=one_line(event.title, 500),
            start=span[0],
            end=span[1],
            all_day=all_day,
            place=one_line(event.location, 500),
            people=tuple(one_line(each.address) for each in event.attendees),
            event_id=event.id,
            version=version_of(event),
            before=None if cancel else (*found.span, event.all_day),
            exposed=clone.run.grant.exposed,
        )
        if not appointment_needs_approval(change):
            return change
        if is_outside(event) or event.attendees:
            clone.attempt.expose()  # the request quotes the appointment in the run's thread, where later runs read it
        return change.model_copy(update={"key": stable_key(clone.run.keys, "appointment", found.handle, cancel, *span)})

    def _around(self, change: AppointmentChange) -> Listing:
        """A calendar that is down is named in the warning. Only the one that is written to makes the run wait."""
        return self._appointments.between(*change.span, wait=False)

    def _make(self, clone: Clone, change: AppointmentChange, listing: Listing) -> str:
        attempt, settings = clone.attempt, clone.attempt.settings
        if change.end - change.start > LONGEST_APPOINTMENT:
            raise InputError(f"An appointment lasts {LONGEST_APPOINTMENT.days} days at most.")
        if not self._flags.admit(f"appointments:{clone.run.keys}", change.key, CHANGES_A_RUN, RETENTION):
            raise InputError(f"This run may change {CHANGES_A_RUN} appointments at most.")
        zone = settings.zone_at(change.start)
        when = _with_weekday(change.span, zone, all_day=change.all_day)
        clashes = listing.clashes(change)[:_MOST_CLASHES]
        lines = "; ".join(event_line(each.event, zone) for each in clashes)
        warnings = [f"Tell the owner that it clashes with: {lines}."] if clashes else []
        if listing.gaps:
            warnings.append("A calendar could not be read in full, so there may be a clash that is not named here.")

        def hold() -> str:
            if change.end <= self._clock():
                raise InputError(reason("appointments.past"))
            return self._sender.hold(attempt, held_appointment(change, clashes, settings))

        def apply() -> str:
            self._appointments.apply(change)
            return f"{reason(f'appointments.done_{change.kind}', when=when).words('en')}."

        is_held = appointment_needs_approval(change)
        summary = reason("appointments.held" if is_held else f"appointments.done_{change.kind}", when=when)
        return " ".join([attempt.once(change.key, "appointment", summary, hold if is_held else apply), *warnings])

    def _text(self, name: str, text: str) -> str:
        if len(text) > _LONGEST_TEXTS[name]:
            raise InputError(f"{name} holds {_LONGEST_TEXTS[name]:,} characters at most.")
        return self._redact(encodable(text)).strip()


def held_appointment(change: AppointmentChange, clashes: list[Appointment], settings: Settings) -> HeldAction:
    """It shows all that will be written, and everyone who will hear of it."""
    translate, zone = settings.translate, settings.zone_at(change.start)

    def when(start: datetime, end: datetime, all_day: bool) -> str:
        return span_text((start, end), zone, all_day=all_day, language=settings.language)

    fields = {
        "title": change.title,
        "before": when(*change.before) if change.before else "",
        "when": f"{when(*change.span, change.all_day)} ({zone.key})",
        "place": change.place,
        "calendar": change.calendar,
        "people": ", ".join(change.people),
        "clashes": "; ".join(when(*each.span, each.event.all_day) for each in clashes),
        "notes": change.notes,
    }
    return HeldAction(
        key=change.key,
        kind="appointment",
        summary=translate(f"appointments.ask_{change.kind}", title=shorten(change.title, 100)),
        shown="\n".join(translate(f"appointments.show_{name}", text=text) for name, text in fields.items() if text),
        payload=change.model_dump(mode="json"),
        target=f"{change.calendar} {change.event_id or change.title}",
    )


def _read_span(start: str, end: str, zone: ZoneInfo) -> tuple[Span, bool]:
    """And whether it is whole days. A date alone as the end includes that day."""
    first, last = parse_moment(start, zone), parse_moment(end, zone)
    if _DATE_ALONE.fullmatch(end):
        last = day_span(parse_day(end), zone)[1]
    if last <= first:
        raise InputError("end must come after start.")
    return (first, last), bool(_DATE_ALONE.fullmatch(start) and _DATE_ALONE.fullmatch(end))


def _moved_span(found: Appointment, start: str, end: str, zone: ZoneInfo) -> tuple[Span, bool]:
    """With no end it keeps its length, and with a date alone its time of day too."""
    if end.strip():
        return _read_span(start, end, zone)
    was_from, was_until = (moment.astimezone(zone) for moment in found.span)
    moment = parse_moment(start, zone)
    if _DATE_ALONE.fullmatch(start):
        day = parse_day(start)
        if found.event.all_day:
            return (moment, at(day + (was_until.date() - was_from.date()), was_until.time(), zone)), True
        moment = parse_moment(f"{day}T{was_from.time()}", zone)
    elif found.event.all_day:
        raise InputError("It lasts all day now, so give end too.")
    return (moment, moment + (found.span[1] - found.span[0])), False


def _guests(invite: list[str], settings: Settings) -> tuple[str, ...]:
    addresses = {parseaddr(each)[1].lower() or each for each in invite}
    if wrong := [each for each in addresses if not (ADDRESS.fullmatch(each) and "." in each.rpartition("@")[2])]:
        raise InputError(f"{min(wrong)[:80]!r} is not a mail address. Look it up, or ask the owner.")
    if len(addresses) > MOST_GUESTS:
        raise InputError(f"An appointment has {MOST_GUESTS} guests at most.")
    return tuple(sorted(addresses - own_addresses(settings)))


def _zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(zone_named(name.strip())) if name.strip() else None
    except ValueError as error:
        raise InputError(str(error)) from None


def _with_weekday(span: Span, zone: ZoneInfo, *, all_day: bool = False) -> str:
    return f"{span[0].astimezone(zone):%a} {span_text(span, zone, all_day=all_day)}"
