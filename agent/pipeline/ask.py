"""One owner task, now. The calendar is the only list of work, so it is an event like any other."""

import html
import secrets

from agent.agenda.directives import read_directives
from agent.agenda.markers import Provenance, provenance_properties
from agent.agenda.sanitiser import sanitise
from agent.agenda.task import directed
from agent.agenda.timers import LENGTH
from agent.agenda.writer import check_wording
from agent.core.errors import InputError
from agent.core.grant import OWNER
from agent.core.run import Run, task_id
from agent.pipeline.calendar_sense import open_due
from agent.text.strings import one_line
from agent.wiring import Services

_LONGEST_TITLE = 80


def ask(services: Services, question: str) -> Run:
    if not question.strip():
        raise InputError("The question is empty.")
    description = as_description(question)
    check_wording(one_line(question, _LONGEST_TITLE), description)
    directives, body = read_directives(sanitise(description).text)
    directed(OWNER, directives, services.settings)
    event_id, start = secrets.token_hex(16), services.clock().replace(microsecond=0)
    services.state.installed(start)
    provenance = Provenance(event=event_id, trigger="ask", grant=OWNER, notify=False)
    title = one_line(body or question, _LONGEST_TITLE)
    event = services.writer.create(
        event_id, title, description, (start, start + LENGTH), provenance_properties(provenance)
    )
    open_due(services, [event], services.clock())
    run = services.ledger.get(task_id(event_id, start))
    if run is None:
        raise InputError("The question is on the calendar, but could not be started now. The next tick takes it up.")
    services.enqueue("wake", "")
    return run


def as_description(typed: str) -> str:
    """A description may be HTML, and what is typed at a command line is not."""
    return html.escape(typed.strip().encode(errors="replace").decode(), quote=False)
