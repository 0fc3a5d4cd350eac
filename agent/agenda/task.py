"""From an event to a task: whose it is, what it may use, and what it asks."""

from dataclasses import dataclass
from datetime import timedelta

from agent.agenda.directives import Directives, read_directives
from agent.agenda.markers import provenance_of, thread_of
from agent.agenda.sanitiser import Sanitised, clean_title, sanitise
from agent.agenda.writer import check_wording
from agent.core.calendar import Event
from agent.core.channel import Thread
from agent.core.errors import InputError
from agent.core.grant import LEAST, OWNER, Grant
from agent.core.run import Trigger
from agent.core.settings import Settings
from agent.text.catalog import reason

TIMER_LATE = timedelta(hours=24)


class OutsidersEvent(InputError):
    """Neither the owner nor Morrow made it."""


@dataclass(frozen=True)
class Task:
    event: Event
    title: str
    body: str
    directives: Directives
    sanitised: Sanitised
    trigger: Trigger
    grant: Grant
    late: timedelta
    notify: bool
    thread: Thread | None

    @property
    def for_owner(self) -> bool:
        return self.grant.origin == "owner" and self.trigger != "follow-up"


def read_task(event: Event, settings: Settings) -> Task:
    """Raises InputError, with the reason for the owner, when the event may not run."""
    if event.author == "outsider":
        raise OutsidersEvent(reason("agenda.outsiders_event" if event.creator else "agenda.invitation"))
    provenance = provenance_of(event)
    grant = grant_of(event)
    sanitised = sanitise(event.description)
    directives, body = read_directives(sanitised.text)
    title = clean_title(event.title)
    if not (title or body or directives.run or directives.say):
        raise InputError(reason("agenda.empty_task"))
    trigger: Trigger = provenance.trigger if provenance else "calendar"
    usual_late = TIMER_LATE if trigger in ("timer", "follow-up", "hook") else settings.loop.late
    usual_notify = provenance.notify if provenance else grant == OWNER
    return Task(
        event=event,
        title=title,
        body=body,
        directives=directives,
        sanitised=sanitised,
        trigger=trigger,
        grant=apply_directives(grant, directives, settings),
        late=usual_late if directives.late is None else directives.late,
        notify=usual_notify if directives.notify is None else directives.notify,
        thread=thread_of(event),
    )


def read_description(description: str) -> tuple[Directives, str]:
    """The directives and the body of a description that is not yet sanitised."""
    return read_directives(sanitise(description).text)


def grant_of(event: Event) -> Grant:
    """An event of Morrow's whose grant is missing or wrong gets the least."""
    provenance = provenance_of(event)
    return provenance.grant if provenance else OWNER if event.author == "owner" else LEAST


def check_task(grant: Grant, title: str, description: str, settings: Settings) -> None:
    """Raises InputError if a task written with this grant would be refused when it came due."""
    check_wording(title, description)
    apply_directives(grant, read_description(description)[0], settings)


def apply_directives(grant: Grant, directives: Directives, settings: Settings) -> Grant:
    """The grant as the directives narrow it. Raises InputError when they name what does not exist or is not allowed."""
    if directives.run and not grant.commands:
        raise InputError(reason("agenda.run_not_allowed"))
    if directives.run and directives.run not in settings.commands:
        known = ", ".join(sorted(settings.commands)) or reason("agenda.none")
        raise InputError(reason("agenda.unknown_command", name=directives.run, known=known))
    if directives.tools is None:
        return grant
    if unknown := set(directives.tools) - settings.toolsets:
        known = ", ".join(sorted(settings.toolsets))
        raise InputError(reason("agenda.unknown_toolset", name=min(unknown), known=known))
    return grant.narrowed(directives.tools).without_commands()
