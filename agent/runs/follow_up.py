"""Put work that a run promised on the calendar, unless it is there already."""

from datetime import datetime, time, timedelta

from agent.agenda.markers import Provenance, provenance_of
from agent.agenda.slots import occupant, slots_of
from agent.agenda.task import Task
from agent.agenda.timers import LENGTH, Timer, Timers
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock, at
from agent.core.errors import InputError
from agent.core.run import Run, stable_key
from agent.core.settings import Settings
from agent.promises.finder import Promise, covers
from agent.store.flags import Flags
from agent.store.progress import Progress
from agent.text.catalog import reason
from agent.text.strings import one_line, shorten

FOLLOW_UPS_A_DAY = 20
_HORIZON = timedelta(days=14)
_MORNING = time(9)


def follow_up_id(run: Run) -> str:
    return stable_key(run.keys, "follow-up")


class FollowUps:
    def __init__(
        self, timers: Timers, calendar: Calendar, progress: Progress, flags: Flags, settings: Settings, clock: Clock
    ) -> None:
        self._timers = timers
        self._calendar = calendar
        self._progress = progress
        self._flags = flags
        self._settings = settings
        self._clock = clock

    def timer_of(self, run: Run) -> Timer | None:
        return self._timers.table.get(follow_up_id(run))

    def is_covered(self, run: Run, promise: Promise) -> bool:
        """Whether the run has set a timer or a series, or a task that is still ahead already says the same."""
        effects = self._progress.effects(run.keys)
        if any(each.kind == "repeat" for each in effects.values()):
            return True
        timers = (self._timers.table.get(key) for key, each in effects.items() if each.kind in ("timer", "follow-up"))
        if any(timer and timer.state not in ("cancelled", "vanished") for timer in timers):
            return True
        now = self._clock()
        named = promise.when or (at(promise.day, time.max, self._settings.zone) if promise.day else now)
        events = self._calendar.events(now, max(named, now) + _HORIZON)
        others = (each for each in events if each.id != run.event_id and _will_run(each, now))
        return any(covers(promise.words, f"{each.title}\n{each.description}") for each in others)

    def schedule(self, run: Run, task: Task | None, promise: Promise) -> Timer:
        """Raises InputError past a limit or for an unclear time, and Rejected when the calendar refuses."""
        translate, event_id = self._settings.translate, follow_up_id(run)
        if promise.unclear:
            raise InputError(reason("promises.unclear_time"))
        if not self._flags.admit(f"follow-ups:{self._settings.date_at(self._clock())}", event_id, FOLLOW_UPS_A_DAY):
            raise InputError(reason("follow_up.cap", cap=FOLLOW_UPS_A_DAY))
        parts = (
            task.directives.conditions() if task else "",
            translate("follow_up.task", words=shorten(promise.words, 2000)),
            translate("follow_up.source", title=one_line(run.title), link=task.event.link if task else "", run=run.id),
        )
        provenance = Provenance(
            event=event_id,
            trigger="follow-up",
            grant=run.grant.without_commands().handed_down(),
            parent=run.id,
            notify=task.notify if task else True,
        )
        title = translate("follow_up.title", words=one_line(promise.words, 120))
        return self._timers.set(provenance, title, self._start(promise), "\n\n".join(filter(None, parts)), run.thread)

    def _start(self, promise: Promise) -> datetime:
        """The time that the promise names, or else a free slot of its day, from 09:00 if there is one."""
        now, settings = self._clock(), self._settings
        if promise.when and promise.when > now:
            return promise.when
        today = settings.date_at(now)
        day = promise.day if promise.day and promise.day >= today else today + timedelta(days=1)
        morning = at(day, _MORNING, settings.zone_on(day))
        ahead = (slot for slot in slots_of(day, settings).values() if slot > now)
        slots = sorted(ahead, key=lambda slot: slot < morning)
        if not slots:
            return max(morning, now + LENGTH)
        events = self._calendar.events(min(slots), max(slots) + LENGTH)
        return next((slot for slot in slots if not occupant(slot, slot + LENGTH, events)), slots[0])


def _will_run(event: Event, now: datetime) -> bool:
    """An invitation or an all-day note may hold the same words, but it never runs."""
    is_task = event.author == "owner" or (event.author == "morrow" and provenance_of(event) is not None)
    return is_task and not event.all_day and event.start is not None and event.start > now
