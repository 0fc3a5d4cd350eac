"""Re-read a task's event and decide whether its run still applies."""

from datetime import datetime

from agent.agenda.markers import MARK, edition_of, own_stamp, roots_of
from agent.agenda.task import OutsidersEvent, Task, read_task
from agent.core.calendar import Calendar, Event
from agent.core.errors import InputError
from agent.core.run import LOST_TRACK, Lane, Outcome, Run
from agent.core.settings import Settings
from agent.runs.interrupts import AlreadySettled, Ended
from agent.store.ledger import Ledger
from agent.text.catalog import reason
from agent.text.strings import one_line


class TaskReader:
    def __init__(self, calendar: Calendar, ledger: Ledger, settings: Settings) -> None:
        self._calendar = calendar
        self._ledger = ledger
        self._settings = settings

    def fetch(self, run: Run) -> Task:
        return self.read(run, self._calendar.get(run.event_id))

    def read(self, run: Run, event: Event | None) -> Task:
        """The run's task, from its event as it is now. Raises Ended when the run no longer applies."""
        if event is None or event.deleted:
            raise Ended("cancelled", reason("runs.event_deleted"))
        if event.all_day or event.start != run.due:
            raise Ended("cancelled", reason("runs.event_moved"))
        self._check_stamp_and_mark(run, event)
        if run.acted and edition_of(event) != run.edition:
            raise Ended("cancelled", reason("runs.edited_after_acting"))
        try:
            return read_task(event, self._settings)
        except InputError as error:
            raise Ended("refused", error.reason, quiet=isinstance(error, OutsidersEvent)) from None

    def _check_stamp_and_mark(self, run: Run, event: Event) -> None:
        """After a wipe or a restore, the event may know more than the ledger."""
        stamp = own_stamp(event)
        earlier = [] if run.id == run.root else [each for each in self._ledger.line(run.root) if each.outcome]
        is_news = stamp is not None and stamp.run not in [each.id for each in earlier]
        if stamp and is_news and (stamp.outcome != "refused" or stamp.edition == edition_of(event)):
            raise ended_earlier(stamp.outcome, self._settings)
        if event.properties.get(MARK) in roots_of(event) and not any(each.acted for each in (run, *earlier)):
            raise lost_track()


def follow_task(run: Run, task: Task, now: datetime) -> Run:
    return run.follow_event(
        edition=edition_of(task.event),
        title=task.title or task.directives.run or one_line(task.directives.say, 80) or "(no title)",
        trigger=task.trigger,
        lane=_lane_of(task),
        grant=task.grant,
        for_owner=task.for_owner,
        thread=task.thread,
        late=task.late,
        now=now,
    )


def _lane_of(task: Task) -> Lane:
    if task.directives.say:
        return "say"
    return "command" if task.directives.run else "mail" if task.trigger == "ask" else "task"


def too_late(run: Run) -> Ended:
    cause = run.wait_reason
    return Ended("missed", reason("runs.too_late_because", cause=cause) if cause else reason("runs.too_late"))


def lost_track() -> Ended:
    return Ended("failed", reason(LOST_TRACK))


def ended_earlier(outcome: Outcome, settings: Settings) -> AlreadySettled:
    why = reason("runs.ended_earlier")
    return AlreadySettled(outcome, settings.translate(why) if outcome == "done" else why, quiet=True)
