"""What must hold before a run causes an outward effect, and the mark that says it has begun to."""

from collections.abc import Callable

from agent.agenda.markers import edition_of
from agent.agenda.writer import EventWriter
from agent.core.calendar import Event
from agent.core.errors import Halted
from agent.core.pause import Pause
from agent.core.run import CLONE_LANES, Run
from agent.runs.continuity import Continuity
from agent.runs.interrupts import Waiting
from agent.runs.reread import TaskReader
from agent.runs.stopping import check_not_stopped
from agent.store.flags import Flags
from agent.store.install import LedgerPosition
from agent.text.catalog import reason


class EffectGuard:
    def __init__(
        self,
        tasks: TaskReader,
        continuity: Continuity,
        position: LedgerPosition,
        pause: Pause,
        flags: Flags,
        writer: EventWriter,
        mark_message: Callable[[Run], None],
    ) -> None:
        self._tasks = tasks
        self._continuity = continuity
        self._position = position
        self._pause = pause
        self._flags = flags
        self._writer = writer
        self._mark_message = mark_message

    def may_begin(self) -> bool:
        try:
            self._continuity.check_before_acting()
        except Halted:  # health and `morrow why` give the cause
            return False
        return True

    def check_not_stopped(self, run: Run) -> None:
        check_not_stopped(run, self._flags)

    def check_not_paused(self, run: Run) -> None:
        """Nor stopped."""
        self.check_not_stopped(run)
        if run.lane in CLONE_LANES and self._pause.is_on():
            raise Waiting(reason("runs.paused"))

    def check(self, run: Run) -> Event | None:
        """Raises unless the run is still wanted as it was read. Returns its event, if it has one."""
        self._continuity.check_before_acting()
        self.check_not_paused(run)
        event = self._tasks.fetch(run).event if run.event_id else None
        if event and edition_of(event) != run.edition:
            raise Waiting(reason("runs.event_edited"))
        return event

    def mark_acting(self, run: Run, event: Event | None) -> None:
        """Leave a mark outside Redis, so that the run is not repeated after a wipe."""
        self.note_effect()
        if event:
            self._flags.set(f"acting:{event.id}", run.keys)
            self._writer.mark(event, run.root)
        elif run.message_id:
            self._mark_message(run)

    def note_effect(self) -> None:
        """From now on, a Redis that has lost the writes so far is noticed."""
        self._position.advance()

    def keys_to_inherit(self, run: Run) -> str:
        """The effect keys of a run for the same event that a move stopped halfway, or else the run's own."""
        return self._flags.value(f"acting:{run.event_id}") or run.keys

    def forget_keys(self, run: Run) -> None:
        self._flags.clear(f"acting:{run.event_id}")
