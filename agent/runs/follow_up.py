"""Put a promise on the calendar, unless it is there already."""

from datetime import datetime, time, timedelta

from agent.agenda.markers import Provenance, provenance_of
from agent.agenda.promises import Promise, covers
from agent.agenda.slots import occupant, slots_of
from agent.agenda.task import Task
from agent.agenda.timers import LENGTH, Timer
from agent.core.calendar import Event
from agent.core.clock import at
from agent.core.errors import InputError
from agent.core.run import Run, stable_key
from agent.text.strings import one_line, shorten
from agent.wiring import Services

FOLLOW_UPS_A_DAY = 20
_HORIZON = timedelta(days=14)
_MORNING = time(9)


def follow_up_id(run: Run) -> str:
    return stable_key(run.keys, "follow-up")


def is_covered(services: Services, run: Run, promise: Promise) -> bool:
    effects = services.progress.effects(run.keys)
    timers = (services.timers.table.get(key) for key, each in effects.items() if each.kind in ("timer", "follow-up"))
    if any(timer and timer.state not in ("cancelled", "vanished") for timer in timers):
        return True
    now = services.clock()
    named = promise.when or (at(promise.day, time.max, services.settings.zone) if promise.day else now)
    events = services.calendar.events(now, max(named, now) + _HORIZON)
    others = (each for each in events if each.id != run.event_id and _will_run(services, each))
    return any(covers(promise.words, f"{each.title}\n{each.description}") for each in others)


def _will_run(services: Services, event: Event) -> bool:
    """An invitation or an all-day note may hold the very words, and keeps no promise."""
    ours = event.author == "owner" or (event.author == "morrow" and provenance_of(event) is not None)
    return ours and not event.all_day and event.start is not None and event.start > services.clock()


def follow_up(services: Services, run: Run, task: Task | None, promise: Promise) -> Timer:
    """Raises InputError past a limit, and Rejected when the calendar refuses."""
    say, event_id = services.settings.say, follow_up_id(run)
    if not services.flags.admit(f"follow-ups:{services.today()}", event_id, FOLLOW_UPS_A_DAY):
        raise InputError(
            say(
                f"Today's cap of {FOLLOW_UPS_A_DAY} follow-ups is reached.",
                f"今天的跟进任务已达 {FOLLOW_UPS_A_DAY} 个的上限。",
            )
        )
    description = "\n\n".join(
        part
        for part in (
            task.directives.conditions() if task else "",
            say("Do what was promised:\n", "完成这项承诺：\n") + shorten(promise.words, 2000),
            say("It follows ", "来自") + f"“{one_line(run.title)}” {task.event.link if task else ''} ({run.id})",
        )
        if part
    )
    provenance = Provenance(
        event=event_id,
        trigger="follow-up",
        grant=run.grant.without_commands().handed_down(),
        parent=run.id,
        notify=task.notify if task else True,
    )
    title = say("Follow-up: ", "跟进：") + one_line(promise.words, 120)
    return services.timers.set(provenance, title, _start(services, promise), description, run.thread)


def _start(services: Services, promise: Promise) -> datetime:
    now, settings = services.clock(), services.settings
    if promise.when and promise.when > now:
        return promise.when
    today = services.today()
    day = promise.day if promise.day and promise.day >= today else today + timedelta(days=1)
    morning = at(day, _MORNING, settings.zone)
    slots = sorted((slot for slot in slots_of(day, settings).values() if slot > now), key=lambda slot: slot < morning)
    if not slots:
        return max(morning, now + LENGTH)
    events: list[Event] = services.calendar.events(min(slots), max(slots) + LENGTH)
    return next((slot for slot in slots if not occupant(slot, slot + LENGTH, events)), slots[0])
