"""What has happened since the last plan. Of outside text, the first pass sees only values that code has checked."""

from datetime import date, timedelta

from agent.agenda.slots import slots_of
from agent.clones.planner.naming import Names
from agent.clones.planner.results import FURTHEST_BACK, is_work
from agent.core.clock import Clock
from agent.core.run import FOR_OWNER, Run
from agent.core.settings import Settings
from agent.messaging.owner_words import OwnerWords
from agent.runs.plans import Plans
from agent.store.ledger import Ledger
from agent.store.progress import Progress
from agent.text.catalog import translate
from agent.text.strings import one_line

_LONGEST_ANSWER = 300
_LONGEST_WORDS = 600


class WorkHistory:
    def __init__(
        self,
        ledger: Ledger,
        progress: Progress,
        plans: Plans,
        owner_words: OwnerWords,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._ledger = ledger
        self._names = Names(ledger)
        self._progress = progress
        self._plans = plans
        self._owner_words = owner_words
        self._settings = settings
        self._clock = clock

    def read(self, day: date) -> dict[str, list[str]]:
        """Lists by heading."""
        now = self._clock()
        recent = self._ledger.ended(now - FURTHEST_BACK, limit=5000)
        last_plan = next((run.opened for run in recent if run.trigger == "plan" and run.outcome == "done"), None)
        since = min(last_plan, now - timedelta(days=1)) if last_plan else now - FURTHEST_BACK
        new = [run for run in recent if run.ended and run.ended >= since]
        work = [run for run in new if is_work(run) or self._owner_words.of(run)]  # an answer to a question is quiet
        asked = [run for run in work if run.message_id or (run.for_owner and run.outcome == "done")]
        others = [run for run in work if not run.message_id]
        days = sorted({self._settings.date_at(now), day})
        return {
            "What the owner said or asked for, newest first": [self._line(run) for run in asked],
            "Done since the last plan": [
                self._line(run) for run in others if run.outcome == "done" and not run.for_owner
            ],
            "Failed, missed or skipped since the last plan": [
                self._line(run) for run in others if run.outcome != "done"
            ],
            "Under way or waiting": [self._line(run) for run in self._ledger.owed() if is_work(run)],
            "What the owner moved or deleted": [line for each in days for line in self._owners_edits(each)],
        }

    def _line(self, run: Run) -> str:
        line = f"{run.outcome or 'unfinished'}: {self._subject(run)}"
        if finding := "needs_owner" if run.waits_for(FOR_OWNER) else run.finding:
            line += f" ({translate('en', f'projects.finding_{finding}')})"
        elif run.is_parked:
            line += " (waits for a third party's answer)"
        # A command's output may be anything that it fetched.
        is_outside = run.grant.exposed or run.outside_title or run.lane == "command"
        if said := "" if is_outside else one_line(run.error or run.result, _LONGEST_ANSWER):
            line += f" — {said}"
        return f"{line} [{run.answer_note}]" if run.answer_note else line

    def _subject(self, run: Run) -> str:
        said = self._owner_words.of(run)
        if said is None or not said.words:
            return self._names.of_run(run)
        subject = f"“{one_line(said.words, _LONGEST_WORDS)}”"
        if said.about and (answered := self._ledger.get(said.about)):
            return f"{subject}, in reply to: {self._names.of_run(answered)}"
        has_subject = run.thread and run.thread.subject and not run.outside_title
        return f"{subject}, under the subject: {one_line(run.title)}" if has_subject else subject

    def _owners_edits(self, day: date) -> list[str]:
        written = self._progress.effects(f"plan:{day}")
        events = {event.id: event for event in self._plans.planned_events(day)} if written else {}
        slots, lines = slots_of(day, self._settings), []
        for event_id, effect in written.items():
            event, title = events.get(event_id), Names.ADDED if effect.exposed else effect.summary
            if event is None or event.deleted or event.start is None:
                lines.append(f"deleted: {title} ({day} {effect.result})")
            elif event.start != slots.get(effect.result):
                moved = self._settings.format_time(event.start)
                lines.append(f"moved: {title} ({day} {effect.result}, now {moved})")
        return lines
