"""Show an event without showing outside text."""

from agent.agenda.markers import own_stamp, provenance_of
from agent.core.calendar import Event
from agent.core.settings import Settings
from agent.text.strings import one_line


def is_outside(event: Event, settings: Settings, *, appointment: bool = False) -> bool:
    """Whether anyone but the owner, or a run that read no outside text, may have written it."""
    owners = settings.owner.emails
    if appointment:  # what Google builds from a mail names the owner as creator, but not as organizer
        return not (event.creator in owners and (event.organized_here or event.organizer in owners))
    provenance = provenance_of(event)
    return not event.organized_here or (provenance.grant.exposed if provenance else event.creator not in owners)


def event_line(event: Event, settings: Settings, *, appointment: bool = False, whole: bool = False) -> str:
    if event.start is None or event.end is None:
        return "(an event with no time)"
    start, end = event.start.astimezone(settings.zone), event.end.astimezone(settings.zone)
    when = f"{start:%Y-%m-%d}, all day" if event.all_day else f"{start:%Y-%m-%d %H:%M}-{end:%H:%M}"
    hidden = not whole and is_outside(event, settings, appointment=appointment)
    stamp = None if appointment else own_stamp(event)
    return f"{when} {'(busy)' if hidden else one_line(event.title)}{f' [{stamp.outcome}]' if stamp else ''}"
