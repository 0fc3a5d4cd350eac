"""The calendar sense: open a run for every event that has come due, and end those that are too late."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from agent.agenda.alarms import TaskAlarms
from agent.agenda.listing import is_outside
from agent.agenda.markers import edition_of, own_stamp, provenance_of
from agent.agenda.repeats import RepeatCheck, run_id_of
from agent.agenda.sanitiser import clean_title
from agent.agenda.warnings import EventWarnings
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock
from agent.core.errors import InputError, Outage, Rejected
from agent.core.grant import LEAST
from agent.core.log import describe, log
from agent.core.run import Run
from agent.pipeline.look_back import LookBack
from agent.pipeline.task_review import TaskReview
from agent.store.ledger import Ledger
from agent.text.catalog import reason

_MARGIN = timedelta(seconds=1)  # both ends of a listing are exclusive


class CalendarSense:
    def __init__(
        self,
        calendar: Calendar,
        ledger: Ledger,
        look_back: LookBack,
        repeats: RepeatCheck,
        review: TaskReview,
        warnings: EventWarnings,
        late: timedelta,
        clock: Clock,
        check_listing: Callable[[datetime], None],
        alarms: TaskAlarms,
    ) -> None:
        self._calendar = calendar
        self._ledger = ledger
        self._look_back = look_back
        self._repeats = repeats
        self._review = review
        self._warnings = warnings
        self._late = late
        self._clock = clock
        self._check_listing = check_listing
        self._alarms = alarms

    def sense(self) -> None:
        now = self._clock()
        events = self._calendar.events(self._look_back.start(now) - _MARGIN, now + self._alarms.horizon)
        self._check_listing(now)
        if gap := self._look_back.passed_over():
            self._report_gap(*gap)
        self._alarms.set_for(events, after=now)
        complete = self.open_due(events, now)
        if complete:
            self._look_back.advance(now)
        self._review.review_waiting({event.id: event for event in events})
        if not complete:  # with no run for it, nothing else would turn health red
            raise InputError(reason("agenda.not_opened"))

    def earliest(self) -> datetime:
        return self._look_back.earliest()

    def open_due(self, events: Sequence[Event], seen: datetime) -> bool:
        """`seen` is when the events were read. False when one could not be opened and must be looked at again."""
        floor = self.earliest()
        timed = (event for event in events if not (event.all_day or event.deleted or event.recurs))
        due = [(event, event.start) for event in timed if event.start and floor <= event.start <= seen]
        roots = [run_id_of(event, start) for event, start in due]
        complete = True
        for (event, start), root, known in zip(due, roots, self._ledger.many(roots), strict=True):
            try:
                self._open(event, start, root, known and self._ledger.latest(known), seen)
            except Exception as error:
                log.warning("an event could not be opened", run=root, error=describe(error))
                complete = False
        return complete

    def _report_gap(self, start: datetime, end: datetime) -> None:
        try:
            events = self._calendar.events(start, end)
        except (Rejected, InputError):  # too many, or too long ago
            self._warnings.passed_over(start, end, None)
            return
        timed = [event for event in events if event.start and start <= event.start < end and not event.all_day]
        open_tasks = [event for event in timed if event.author != "outsider" and not own_stamp(event)]
        runs = self._ledger.many([run_id_of(event, event.start or start) for event in open_tasks])
        if unrun := [event for event, run in zip(open_tasks, runs, strict=True) if run is None]:
            self._warnings.passed_over(start, end, unrun)

    def _open(self, event: Event, start: datetime, root: str, last: Run | None, seen: datetime) -> None:
        if (last and not _may_reopen(last, event, seen)) or self._repeats.is_repeat(event, start):
            return
        provenance = provenance_of(event)
        run = Run(
            id=f"{root}:next" if last else root,
            root=root,
            keys=root,
            title=clean_title(event.title[:1000]),
            trigger=provenance.trigger if provenance else "calendar",
            lane="task",
            grant=LEAST,
            due=start,
            opened=seen,
            late_at=start + self._late,
            outside_title=is_outside(event),
            event_id=event.id,
            edition=edition_of(event),
        )
        try:
            run = self._review.updated(run, event)
        except Outage:
            raise
        except Exception as error:  # owed all the same: its attempts are counted, and it gets an outcome
            log.warning("an event could not be read", run=root, error=describe(error))
        if event.author == "morrow" and not provenance and not run.outcome:
            self._warnings.lost_grant(event)
        if last:
            self._ledger.reopen(last, run)
        else:
            self._ledger.open(run)


def _may_reopen(last: Run, event: Event, seen: datetime) -> bool:
    """A cancelled task that is back, or a refused one that has been corrected, gets another run."""
    if last.ended is None or last.ended > seen:
        return False
    return last.outcome == "cancelled" or (last.outcome == "refused" and last.edition != edition_of(event))
