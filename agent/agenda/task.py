"""From an event to a task: whose it is, what it may use, and what it asks."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from agent.agenda.directives import Directives, read_directives
from agent.agenda.markers import Provenance, provenance_of, thread_of
from agent.agenda.sanitiser import Sanitised, clean_title, sanitise
from agent.core.calendar import Event
from agent.core.errors import InputError
from agent.core.grant import LEAST, OWNER, Grant
from agent.core.mailbox import Thread
from agent.core.run import Trigger
from agent.core.settings import Settings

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


def read_task(event: Event, settings: Settings, own_address: Callable[[], str]) -> Task:
    """Raises InputError, with the reason for the owner, when the event may not run."""
    provenance = provenance_of(event)
    grant = _authority(event, provenance, settings, own_address)
    sanitised = sanitise(event.description)
    try:
        directives, body = read_directives(sanitised.text)
    except InputError as error:
        raise InputError(settings.say(str(error), f"说明开头的指令有误：{error}")) from None
    title = clean_title(event.title)
    if not (title or body or directives.run):
        raise InputError(settings.say("It has no title and no description.", "它没有标题，也没有说明。"))
    trigger: Trigger = provenance.trigger if provenance else "calendar"
    usual_late = TIMER_LATE if trigger in ("timer", "follow-up") else settings.loop.late
    usual_notify = provenance.notify if provenance else grant == OWNER
    return Task(
        event=event,
        title=title,
        body=body,
        directives=directives,
        sanitised=sanitised,
        trigger=trigger,
        grant=directed(grant, directives, settings),
        late=usual_late if directives.late is None else directives.late,
        notify=usual_notify if directives.notify is None else directives.notify,
        thread=thread_of(event),
    )


def directed(grant: Grant, directives: Directives, settings: Settings) -> Grant:
    """The grant as the directives narrow it. Raises InputError when they name what does not exist or is not allowed."""
    say = settings.say
    if directives.run and not grant.commands:
        raise InputError(say("run: is allowed only in the owner's own tasks.", "run: 只能用于主人自己的任务。"))
    if directives.run and directives.run not in settings.commands:
        known = ", ".join(sorted(settings.commands)) or "none"
        raise InputError(
            say(
                f"run: {directives.run} is not under [commands] in morrow.toml (there: {known}).",
                f"run: {directives.run} 不在 morrow.toml 的 [commands] 中（现有：{known}）。",
            )
        )
    if directives.tools is None:
        return grant
    if unknown := set(directives.tools) - settings.toolsets:
        name, known = min(unknown), ", ".join(sorted(settings.toolsets))
        raise InputError(
            say(f"tools: {name} is no toolset. Choose from {known}.", f"tools: 没有 {name} 这个工具集。可选：{known}。")
        )
    return grant.narrowed(directives.tools).without_commands()


def _authority(
    event: Event, provenance: Provenance | None, settings: Settings, own_address: Callable[[], str]
) -> Grant:
    if event.creator and (event.organized_here or event.organizer == settings.google.calendar_id.lower()):
        if event.creator in settings.owner.emails:
            return provenance.grant if provenance else OWNER
        if event.creator == own_address():
            return provenance.grant if provenance else LEAST
    raise OutsidersEvent(
        settings.say(
            "It was not made on this calendar by an address in owner.emails.",
            "它不是由 owner.emails 中的地址在此日历上创建的。",
        )
    )
