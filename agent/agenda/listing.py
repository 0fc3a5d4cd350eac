"""Show an event without showing outside text."""

from datetime import timedelta
from functools import partial
from zoneinfo import ZoneInfo

from agent.agenda.markers import own_stamp, provenance_of
from agent.core.calendar import Event, Span
from agent.text.catalog import Language, translate
from agent.text.strings import one_line

_MOST_PEOPLE = 30


def is_outside(event: Event) -> bool:
    """Whether anyone but the owner, or a run that read no outside text, may have written it."""
    provenance = provenance_of(event)
    return event.author == "outsider" or (provenance.grant.exposed if provenance else event.author != "owner")


def event_line(event: Event, zone: ZoneInfo, *, whole: bool = False) -> str:
    """One line for a model. Outside text, which includes an appointment's people, is left out unless `whole`."""
    if event.start is None or event.end is None:
        return "(an event with no time)"
    when = span_text((event.start, event.end), zone, all_day=event.all_day)
    # A task's location is its stamp, not a place.
    place = f", at {one_line(event.location, 200)}" if event.appointment and event.location else ""
    hidden = "(busy)" if event.takes_time else "(an entry)"
    title = one_line(event.title) + place if whole or not is_outside(event) else hidden
    stamp = own_stamp(event)
    notes = [stamp.outcome] if stamp else _appointment_notes(event, whole=whole) if event.appointment else []
    return f"{when} {title}{''.join(f' [{note}]' for note in notes)}"


def span_text(span: Span, zone: ZoneInfo, *, all_day: bool = False, language: Language = "en") -> str:
    start, end = (moment.astimezone(zone) for moment in span)
    last_day = (end - timedelta(seconds=1)).date()
    until = partial(translate, language, "appointments.until")
    if all_day:
        days = until(start=start.date(), end=last_day) if last_day > start.date() else start.date()
        return translate(language, "appointments.all_day", days=days)
    if last_day > start.date():
        return until(start=f"{start:%Y-%m-%d %H:%M}", end=f"{end:%Y-%m-%d %H:%M}")
    return f"{start:%Y-%m-%d %H:%M}-{end:%H:%M}"


def _appointment_notes(event: Event, *, whole: bool) -> list[str]:
    notes = [] if event.takes_time else ["marked as free"]
    if event.answer:
        notes.append(f"owner's answer: {event.answer}")
    if whole and event.organizer and not event.organized_here:
        notes.append(f"organizer: {one_line(event.organizer)}")
    if whole and event.attendees:
        people = [one_line(f"{each.name} <{each.address}> {each.answer}") for each in event.attendees[:_MOST_PEOPLE]]
        rest = len(event.attendees) - len(people)
        notes.append(f"with {', '.join(people)}{f' and {rest} more' if rest else ''}")
    elif event.attendees:
        notes.append(f"other people: {len(event.attendees)}")
    return notes
