"""Put each call of a hook on the calendar, which is the only list of work. Its payload stays in the home."""

from agent.agenda.markers import Provenance, provenance_properties
from agent.agenda.sanitiser import as_description
from agent.agenda.task import check_task, read_description
from agent.agenda.timers import LENGTH
from agent.agenda.writer import EventWriter
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock
from agent.core.errors import InputError, Rejected
from agent.core.grant import Grant
from agent.core.settings import Settings
from agent.pipeline.batches import process_each
from agent.pipeline.calendar_sense import CalendarSense
from agent.store.hooks import HookCall, HookCalls
from agent.store.notices import Notices
from agent.text.catalog import reason
from agent.text.strings import escape_markdown, one_line

_LONGEST_TITLE = 80


class HookStarter:
    def __init__(
        self,
        calls: HookCalls,
        calendar: Calendar,
        writer: EventWriter,
        sense: CalendarSense,
        notices: Notices,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._calls = calls
        self._calendar = calendar
        self._writer = writer
        self._sense = sense
        self._notices = notices
        self._settings = settings
        self._clock = clock

    def start_waiting(self) -> None:
        process_each(self._calls.waiting(), self._start, "starting a hook's task")

    def _start(self, call: HookCall) -> None:
        try:
            event = self._calendar.get(call.id) or self._write(call)
        except (InputError, Rejected) as error:
            translate = self._settings.translate
            why = escape_markdown(translate(error.reason) if isinstance(error, InputError) else str(error))
            self._notices.tell(f"hook:{call.id}", translate("hooks.not_started", name=call.hook, why=why))
        else:
            if not self._sense.open_due([event], self._clock()):
                return
        self._calls.mark_started(call.id)

    def _write(self, call: HookCall) -> Event:
        """At the time of the call, so that one which waited out a long outage is reported as missed."""
        hook = self._settings.hooks.get(call.hook)
        if hook is None:
            raise InputError(reason("hooks.removed"))
        grant = Grant(origin="hook", tools=frozenset(hook.tools), exposed=call.has_payload)
        description = as_description(hook.task)
        check_task(grant, call.hook, description, self._settings)
        title = one_line(read_description(description)[1] or call.hook, _LONGEST_TITLE)
        start = min(max(call.at, self._sense.earliest() + LENGTH), self._clock()).replace(microsecond=0)
        properties = provenance_properties(Provenance(event=call.id, trigger="hook", grant=grant, notify=True))
        return self._writer.create(call.id, title, description, (start, start + LENGTH), properties)
