"""Start one task of the owner's now. The calendar is the only list of work, so it is an event like any other."""

import secrets

from agent.agenda.markers import Provenance, provenance_properties
from agent.agenda.sanitiser import as_description
from agent.agenda.task import check_task, read_description
from agent.agenda.timers import LENGTH
from agent.agenda.writer import EventWriter
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.grant import OWNER
from agent.core.run import Run, task_id
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.core.wakeups import Enqueue
from agent.pipeline.calendar_sense import CalendarSense
from agent.store.ledger import Ledger
from agent.text.strings import one_line

_LONGEST_TITLE = 80


class Asker:
    def __init__(
        self,
        writer: EventWriter,
        sense: CalendarSense,
        ledger: Ledger,
        state: StateFile,
        settings: Settings,
        enqueue: Enqueue,
        clock: Clock,
    ) -> None:
        self._writer = writer
        self._sense = sense
        self._ledger = ledger
        self._state = state
        self._settings = settings
        self._enqueue = enqueue
        self._clock = clock

    def ask(self, question: str) -> Run:
        if not question.strip():
            raise InputError("The question is empty.")
        description = as_description(question)
        check_task(OWNER, one_line(question, _LONGEST_TITLE), description, self._settings)
        title = one_line(read_description(description)[1] or question, _LONGEST_TITLE)
        event_id, start = secrets.token_hex(16), self._clock().replace(microsecond=0)
        self._state.installed(start)
        properties = provenance_properties(Provenance(event=event_id, trigger="ask", grant=OWNER, notify=False))
        event = self._writer.create(event_id, title, description, (start, start + LENGTH), properties)
        self._sense.open_due([event], self._clock())
        run = self._ledger.get(task_id(event.id, start))
        if run is None:
            raise InputError("The question is on the calendar, but could not be started now. The next tick starts it.")
        self._enqueue("wake", "")
        return run
