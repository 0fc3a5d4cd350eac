"""The `calendar` toolset."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from agent.agenda.appointments import Appointment, Appointments
from agent.agenda.listing import event_line, is_outside
from agent.agenda.markers import Provenance, edition_of, is_morrows_series, provenance_of
from agent.agenda.sanitiser import sanitise
from agent.agenda.task import read_description
from agent.agenda.task_changes import TaskChange, TaskChanges
from agent.agenda.timers import Timers, TooManyGenerations
from agent.clones.clone import Clone
from agent.clones.tool import Result, tool
from agent.clones.toolsets.recurring import SeriesScheduler
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.run import RETENTION, stable_key
from agent.core.secrets import Redactor
from agent.messaging.held import HeldAction
from agent.models.messages import Json
from agent.policy.permissions import may_change_task
from agent.runs.conditions import try_condition
from agent.runs.sending import Sender
from agent.store.flags import Flags
from agent.store.notices import Notices
from agent.text.catalog import reason
from agent.text.strings import escape_markdown, one_line

TIMERS_A_RUN = 25
TIMERS_A_TIMER = 2  # so that a chain of timers cannot multiply
_LONGEST_SPAN = timedelta(days=62)


class ListingTools:
    def __init__(self, calendar: Calendar, appointments: Appointments) -> None:
        self._calendar = calendar
        self._appointments = appointments

    @tool(reads="mixed", read_only=True)
    def list_events(self, clone: Clone, start: str, end: str, details: bool = False) -> Result:
        """Your tasks and the owner's appointments. details adds descriptions and others' titles."""
        settings = clone.attempt.settings
        zone, span = settings.zone_for(start), (settings.parse_moment(start), settings.parse_moment(end))
        if not timedelta(0) < span[1] - span[0] <= _LONGEST_SPAN:
            raise InputError(f"end must come after start, by {_LONGEST_SPAN.days} days at most.")
        events = [(event, _task_label(event)) for event in self._calendar.events(*span)]
        listing = self._appointments.between(*span)
        shown = [each for each in listing.appointments if details or each.event.answer != "declined"]
        events += [(each.event, self._label(each)) for each in shown]
        lines = []
        for event, label in events:
            lines.append(f"{event_line(event, zone, whole=details)} ({label})")
            if details and event.description:
                try:
                    lines.append(f"  {one_line(sanitise(event.description).text, 2000)}")
                except InputError as error:
                    lines.append(f"  (Its description cannot be read: {error})")
        if not details and any(is_outside(each.event) for each in shown):
            lines.append("For the appointments' titles, places and people, ask for details.")
        text = "\n".join([*lines, *(gap.words("en") for gap in listing.gaps)]) or "No events."
        return Result(text, outside_text=details and any(is_outside(e) or bool(e.attendees) for e, _ in events))

    def _label(self, appointment: Appointment) -> str:
        handle = f" {appointment.handle}" if appointment.event.organized_here else ""
        return f"appointment{handle}{f', in {appointment.calendar}' if len(self._appointments.names) > 1 else ''}"


def _task_label(event: Event) -> str:
    return f"task {event.id}{f', of series {event.series_id}' if is_morrows_series(event) else ''}"


def _page_to_verify(arguments: Json) -> Iterator[str]:
    if condition := read_description(arguments["description"])[0].verify:
        yield condition.url


class TaskTools:
    def __init__(
        self,
        calendar: Calendar,
        changes: TaskChanges,
        sender: Sender,
        timers: Timers,
        series: SeriesScheduler,
        flags: Flags,
        notices: Notices,
        redact: Redactor,
        clock: Clock,
    ) -> None:
        self._calendar = calendar
        self._changes = changes
        self._sender = sender
        self._timers = timers
        self._series = series
        self._flags = flags
        self._notices = notices
        self._redact = redact
        self._clock = clock

    @tool(reads="own", opens=_page_to_verify)  # of the page, the result says only whether the condition holds
    def schedule_task(self, clone: Clone, title: str, start: str, description: str = "", repeat: str = "") -> str:
        """Set a task for a fresh clone. start: ISO 8601, owner's time. repeat: an RRULE. For a plain reminder,
        description is `say: TEXT`. With a target, begin it `verify: URL contains "words"` or `only if: condition`."""
        attempt, run, settings = clone.attempt, clone.run, clone.attempt.settings
        moment = settings.parse_moment(start)
        title, description = self._redact(title), self._redact(description)
        key = stable_key(run.keys, "timer", title, moment, description)
        notify = attempt.task.notify or run.trigger == "ask" if attempt.task else True
        if repeat.strip():
            return self._series.schedule(clone, title, start, description, repeat, notify=notify)
        grant = clone.grant.handed_down()
        provenance = Provenance(event=key, trigger="timer", grant=grant, parent=run.id, notify=notify)
        if self._timers.table.get(key) is None:
            self._check_limits(clone, provenance, title, moment, description)
        finding = try_condition(description, settings)
        if not finding and ("http://" in description or "https://" in description):
            finding = "It names a page but no condition: if that matters, cancel it and set it with verify:."
        when = f"{moment.astimezone(settings.zone_for(start)):%Y-%m-%d %H:%M}"

        def arm() -> str:
            self._timers.set(provenance, title, moment, description, run.thread)
            return f"Armed for {when}, as task {key}."

        armed = attempt.once(key, "timer", reason("effects.timer", title=one_line(title), when=when), arm)
        if (timer := self._timers.table.get(key)) and timer.state == "cancelled":
            raise InputError("Not armed: this very timer was deleted, and it stays deleted.")
        return f"{armed} {finding}"

    @tool(reads="own")
    def change_task(self, clone: Clone, id: str, start: str) -> str:
        """Move a task; start "cancel" deletes it, or a whole series."""
        run = clone.run
        moment = None if start.strip().lower() == "cancel" else clone.attempt.settings.parse_moment(start)

        def change() -> str:
            event, now = self._calendar.get(id) if id.strip() else None, self._clock()
            if event is None or event.deleted or event.start is None or event.end is None:
                return "That task is not on the calendar now."
            is_owners_series = event.recurs and not is_morrows_series(event)
            is_allowed = _may_change(clone, event)
            if event.id == run.event_id or is_owners_series or event.all_day or not (is_allowed or _may_ask(clone)):
                raise InputError("That task is not yours to change.")
            if event.recurs and moment:
                raise InputError("To change when a series runs, cancel it and set a new one.")
            # Moving a finished task runs it again, and two tasks could do that to each other for ever.
            if moment and (moment <= now or (event.start <= now and run.trigger not in ("mail", "chat", "ask"))):
                raise InputError(
                    "Only a task that is still ahead can be moved, and only to a time that is still ahead."
                )
            if not is_allowed:
                return self._hold_change(clone, event, moment)
            self._changes.apply(event, moment)
            return "Moved." if moment else "Cancelled."

        summary = reason("effects.moved", id=id, start=str(start)) if moment else reason("effects.cancelled", id=id)
        if (
            _may_ask(clone)
            and (event := self._calendar.get(id) if id.strip() else None)
            and not _may_change(clone, event)
        ):
            summary = reason("task_changes.asked", id=id)
        # Keyed by the call, so that moving a task back again is a new move. Repeating either is harmless.
        return clone.attempt.once(stable_key(run.keys, "change", id, moment, clone.call_id), "change", summary, change)

    def _hold_change(self, clone: Clone, event: Event, start: datetime | None) -> str:
        settings = clone.attempt.settings
        old, new = (settings.format_time(each) if each else "" for each in (event.start, start))
        code = "task_changes.move" if start else "task_changes.cancel"
        words = settings.translate(code, title=self._redact(one_line(event.title)), when=old, start=new)
        action = HeldAction(
            key=stable_key(clone.run.keys, "held change", event.id, start),
            kind="task change",
            summary=words,
            shown=words,
            payload=TaskChange(event_id=event.id, edition=edition_of(event), start=start).model_dump(mode="json"),
            target=event.id,
        )
        return self._sender.hold(clone.attempt, action)

    def _check_limits(
        self, clone: Clone, provenance: Provenance, title: str, start: datetime, description: str
    ) -> None:
        run = clone.run
        try:
            self._timers.check(provenance, title, start, description)
        except TooManyGenerations:
            text = clone.attempt.settings.translate("clones.timer_chain_stopped", title=escape_markdown(run.title))
            self._notices.tell(f"generations:{run.root}", text, exposed=run.grant.exposed)
            raise
        limit = TIMERS_A_TIMER if run.grant.generation else TIMERS_A_RUN
        if not self._flags.admit(f"timers:{run.keys}", provenance.event, limit, RETENTION):
            raise InputError(f"This run may set {limit} timers at most.")


def _may_ask(clone: Clone) -> bool:
    """The owner is speaking, but outside text is in the thread, so only they can say whose wish the change is."""
    return bool(clone.run.message_id) and clone.run.for_owner and clone.run.grant.exposed


def _may_change(clone: Clone, event: Event) -> bool:
    provenance = provenance_of(event)
    if provenance and provenance.parent == clone.run.id:
        return True
    default_tools = frozenset(clone.attempt.settings.default_tools)
    return may_change_task(clone.grant, provenance.grant if provenance else None, default_tools)
