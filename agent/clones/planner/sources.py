"""The owner's notes, calendars and memories, as the planner reads them."""

from datetime import date, timedelta

from agent.agenda.appointments import Appointments, appointment_lines
from agent.agenda.listing import is_outside
from agent.agenda.markers import KIND, provenance_of
from agent.agenda.timers import Timers
from agent.clones.planner.naming import Names
from agent.clones.toolsets.memory import trusted_memories
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock, day_span
from agent.core.settings import Settings
from agent.knowledge.layout import GOALS
from agent.knowledge.memory import Memory
from agent.knowledge.planning import PlanningNotes
from agent.knowledge.vault import Vault
from agent.store.notices import Notices
from agent.text.strings import escape_markdown

_REMIND_AFTER = timedelta(days=7)
_MEMORIES = 15
_SERIES_AHEAD = timedelta(days=32)


class PlanningSources:
    def __init__(
        self,
        vault: Vault,
        memory: Memory,
        calendar: Calendar,
        timers: Timers,
        appointments: Appointments,
        names: Names,
        notices: Notices,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._vault = vault
        self._memory = memory
        self._calendar = calendar
        self._timers = timers
        self._appointments = appointments
        self._names = names
        self._notices = notices
        self._settings = settings
        self._clock = clock

    def read(self, day: date, *, report_problems: bool) -> tuple[PlanningNotes, dict[str, list[str]]]:
        """The notes, and lists by heading, with no outside text. With `report_problems`, the owner hears of whatever
        could not be read."""
        zone, translate, notes = self._settings.zone_on(day), self._settings.translate, self._vault.planning_notes()
        # The plan does not wait for a calendar that is down, or it could be late.
        listing = self._appointments.between(*day_span(day, zone), wait=False)
        problems = [translate(problem) for problem in (*notes.problems, *listing.gaps)]
        if report_problems:
            if not notes.has_goals:
                text = translate("clones.no_goals", path=f"vault/{GOALS}")
                self._notices.tell("no-goals", text, quiet_for=_REMIND_AFTER)
            for problem in problems:
                self._notices.tell(f"planner:{problem}", escape_markdown(problem), quiet_for=_REMIND_AFTER)
        topics = " ".join(text for _, text in notes.sections) or "preferences 偏好 喜欢"
        held, ahead = self._events(day)
        return notes, {
            "The day already holds": [self._names.of_event(event, zone) for event in held],
            "Follow-ups and reminders set for other days": [self._names.of_event(event, zone) for event in ahead],
            "Recurring tasks, each at its next time": [self._names.of_event(event, zone) for event in self._series()],
            "The owner's appointments": appointment_lines(listing, zone),
            "You remember": trusted_memories(self._memory, topics, _MEMORIES),
        }

    def exposed_tasks(self, day: date) -> list[Event]:
        """Morrow's own tasks whose titles `read` leaves out."""
        held, ahead = self._events(day)
        events = {each.id: each for each in (*held, *ahead, *self._series())}.values()
        return [each for each in events if each.author != "outsider" and provenance_of(each) and is_outside(each)]

    def _series(self) -> list[Event]:
        """The next instance of each series that Morrow set."""
        now, first = self._clock(), dict[str, Event]()
        for event in self._calendar.events(now, now + _SERIES_AHEAD, having=(KIND, "repeat")):
            first.setdefault(event.series_id or event.id, event)
        return list(first.values())

    def _events(self, day: date) -> tuple[list[Event], list[Event]]:
        held, now = self._calendar.events(*day_span(day, self._settings.zone_on(day))), self._clock()
        timers = (
            self._calendar.events(now, having=(KIND, "timer"), instances=False)
            if self._timers.table.open_since()
            else []
        )
        listed = {event.id for event in held}
        ahead = [event for event in timers if event.id not in listed and event.start and event.start > now]
        return held, sorted(ahead, key=lambda event: event.start or now)
