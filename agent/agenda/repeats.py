"""Making an event recurring gives its first instance a new id. That must not run anything twice."""

from datetime import datetime

from agent.agenda.listing import is_outside
from agent.agenda.markers import provenance_of
from agent.core.calendar import Calendar, Event
from agent.core.run import task_id
from agent.core.settings import Settings
from agent.store.flags import Flags
from agent.store.ledger import Ledger
from agent.store.notices import Notices
from agent.text.strings import escape_markdown


def run_id_of(event: Event, start: datetime) -> str:
    """A timer keeps its run's id when it is made recurring."""
    return task_id(event.series_id if _is_timer_instance(event) else event.id, start)


class RepeatCheck:
    def __init__(self, calendar: Calendar, ledger: Ledger, flags: Flags, notices: Notices, settings: Settings) -> None:
        self._calendar = calendar
        self._ledger = ledger
        self._flags = flags
        self._notices = notices
        self._settings = settings

    def is_repeat(self, event: Event, start: datetime) -> bool:
        """True for an instance that already ran as a single event, and for every instance of a timer but the first."""
        if not event.series_id:
            return False
        if not _is_timer_instance(event):
            single = self._ledger.get(task_id(event.series_id, start))
            return single is not None and self._ledger.latest(single).outcome not in ("cancelled", "refused")
        known = f"repeat:{run_id_of(event, start)}"
        if self._flags.get(known):
            return True
        series = self._calendar.get(event.series_id)
        if series and series.start == event.original_start:
            return False
        text = self._settings.translate("agenda.timer_repeats", title=escape_markdown(event.title))
        self._notices.tell(f"repeats:{event.series_id}", text, exposed=is_outside(event))
        self._flags.set(known)
        return True


def _is_timer_instance(event: Event) -> bool:
    provenance = provenance_of(event) if event.series_id else None
    return provenance is not None and provenance.fires_once
