"""Name a run or a task for the first pass. One whose title is outside text is named by where it came from."""

from zoneinfo import ZoneInfo

from agent.agenda.listing import event_line, is_outside
from agent.agenda.markers import provenance_of
from agent.core.calendar import Event
from agent.core.run import Run
from agent.store.ledger import Ledger
from agent.text.strings import one_line


class Names:
    ADDED = "a task added from earlier results"

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def of_run(self, run: Run) -> str:
        title = one_line(run.title)
        if run.outside_title:
            title = self.ADDED if run.trigger == "planned" else "a message" if run.message_id else "a follow-up"
            title = f"({title}, whose title is outside text)"
        return f"{title}, in the project {run.project}" if run.project else title

    def of_event(self, event: Event, zone: ZoneInfo) -> str:
        provenance = provenance_of(event)
        if provenance is None or event.start is None or event.author == "outsider" or not is_outside(event):
            return event_line(event, zone)
        parent = self._ledger.get(provenance.parent) if provenance.parent else None
        what = f"a follow-up of: {self.of_run(parent)}" if parent else "a follow-up of earlier work"
        return (
            f"{event.start.astimezone(zone):%Y-%m-%d %H:%M} {self.ADDED if provenance.trigger == 'planned' else what}"
        )
