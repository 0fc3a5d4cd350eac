"""Show an event without showing outside text."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from agent.agenda.markers import own_stamp, provenance_of
from agent.core.calendar import Event
from agent.text.strings import one_line


def is_outside(event: Event) -> bool:
    """Whether anyone but the owner, or a run that read no outside text, may have written it."""
    provenance = provenance_of(event)
    return event.author == "outsider" or (provenance.grant.exposed if provenance else event.author != "owner")


def event_line(event: Event, zone: ZoneInfo, *, whole: bool = False) -> str:
    """One line for a model. Outside text is left out, unless `whole`."""
    if event.start is None or event.end is None:
        return "(an event with no time)"
    start, end = event.start.astimezone(zone), event.end.astimezone(zone)
    last_day = (end - timedelta(seconds=1)).date()
    if event.all_day:
        when = f"{start:%Y-%m-%d}{f' to {last_day}' if last_day > start.date() else ''}, all day"
    else:
        when = f"{start:%Y-%m-%d %H:%M}{f' to {end:%Y-%m-%d} ' if last_day > start.date() else '-'}{end:%H:%M}"
    # A task's location is its stamp, not a place.
    place = f", at {one_line(event.location, 200)}" if event.appointment and event.location else ""
    title = one_line(event.title) + place if whole or not is_outside(event) else "(busy)"
    stamp = own_stamp(event)
    return f"{when} {title}{f' [{stamp.outcome}]' if stamp else ''}"
