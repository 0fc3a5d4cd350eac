"""After every task, with no model: did it promise later work that nothing on the calendar covers?"""

from agent.agenda.task import Task
from agent.core.errors import InputError, Outage, Rejected
from agent.core.log import describe, log
from agent.core.run import CLONE_LANES, Run
from agent.core.settings import Settings
from agent.promises.finder import MAX_TEXT, Promise, covers, find_next_step, find_promise
from agent.runs.follow_up import FollowUps
from agent.store.notices import Notices
from agent.text.strings import escape_markdown


class FollowUpSensor:
    def __init__(self, follow_ups: FollowUps, notices: Notices, settings: Settings) -> None:
        self._follow_ups = follow_ups
        self._notices = notices
        self._settings = settings

    def check(self, run: Run, task: Task | None) -> str:
        """The verdict for the log. It fails open, but waits out an outage while nothing else has the promise."""
        if run.outcome != "done" or run.day or run.lane not in CLONE_LANES or run.grant.origin == "outsider":
            return "skipped"
        if timer := self._follow_ups.timer_of(run):  # set before a message left, or by an earlier try at settling
            return "skipped" if timer.state == "vanished" else "remediated:calendar"
        try:
            promise = self._find_promise(run, task) if run.event_id else None
            if promise is None or self._follow_ups.is_covered(run, promise):
                return "pass"
            return self._schedule(run, task, promise)
        except Outage:
            if self._follow_ups.timer_of(run) is None:
                raise
            return "remediated:calendar"  # the ledger has the timer, and the timer audit creates its event
        except Exception as error:  # the log's row says "skipped"
            log.warning("the follow-up sensor failed", run=run.id, error=describe(error))
        return "skipped"

    def _find_promise(self, run: Run, task: Task | None) -> Promise | None:
        when, zone = run.ended or run.due, self._settings.zone
        said = find_promise(run.result[-MAX_TEXT:], when, zone)
        if run.trigger == "follow-up":  # the promise that was copied into it must not make another follow-up
            return None if said and covers(said.words, f"{run.title}\n{task.body if task else ''}") else said
        return said or (find_next_step(task.body, task.title, when, zone) if task else None)

    def _schedule(self, run: Run, task: Task | None, promise: Promise) -> str:
        translate = self._settings.translate
        try:
            self._follow_ups.schedule(run, task, promise)
        except (InputError, Rejected) as error:
            cause = translate(error.reason) if isinstance(error, InputError) else str(error)
            title, words, why = map(escape_markdown, (run.title, promise.words, cause))
            text = translate("follow_up.not_scheduled", title=title, words=words, why=why)
            self._notices.tell(f"unkept:{run.id}", text, exposed=run.grant.exposed)
            return "skipped"
        return "remediated:calendar"
