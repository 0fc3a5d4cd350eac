"""What has happened since the last plan. Of outside text, the planner sees only that it is there."""

from datetime import date, timedelta
from decimal import Decimal
from statistics import median

from agent.agenda.slots import slots_of
from agent.core.clock import Clock
from agent.core.run import Run
from agent.core.settings import Settings
from agent.runs.plans import Plans
from agent.store.ledger import Ledger
from agent.store.progress import Progress
from agent.text.strings import one_line

_FURTHEST_BACK = timedelta(days=7)


class WorkHistory:
    def __init__(self, ledger: Ledger, progress: Progress, plans: Plans, settings: Settings, clock: Clock) -> None:
        self._ledger = ledger
        self._progress = progress
        self._plans = plans
        self._settings = settings
        self._clock = clock

    def read(self, day: date) -> tuple[dict[str, list[str]], Decimal | None]:
        """Lists by heading, and what a planned task usually costs."""
        now = self._clock()
        recent = self._ledger.ended(now - _FURTHEST_BACK, limit=5000)
        last_plan = next((run.opened for run in recent if run.trigger == "plan" and run.outcome == "done"), None)
        since = min(last_plan, now - timedelta(days=1)) if last_plan else now - _FURTHEST_BACK
        work = [run for run in recent if run.ended and run.ended >= since and not run.day and not run.quiet]
        work = [run for run in work if run.grant.origin != "outsider" and run.lane != "control"]
        done = [run for run in work if run.outcome == "done"]
        costs = [run.cost for run in recent if run.trigger == "planned" and run.cost]
        days = sorted({self._settings.date_at(now), day})
        lists = {
            "Failed, missed or skipped since the last plan": [_line(run) for run in work if run.outcome != "done"],
            "What the owner asked for": [_line(run) for run in done if run.for_owner],
            "Done since the last plan": [_line(run) for run in done if not run.for_owner],
            "What the owner moved or deleted": [line for each in days for line in self._owners_edits(each)],
        }
        return lists, median(costs) if costs else None

    def _owners_edits(self, day: date) -> list[str]:
        written = self._progress.effects(f"plan:{day}")
        events = {event.id: event for event in self._plans.planned_events(day)} if written else {}
        slots, lines = slots_of(day, self._settings), []
        for event_id, effect in written.items():
            event = events.get(event_id)
            if event is None or event.deleted or event.start is None:
                lines.append(f"deleted: {effect.summary} ({day} {effect.result})")
            elif event.start != slots.get(effect.result):
                moved = event.start.astimezone(self._settings.zone)
                lines.append(f"moved: {effect.summary} ({day} {effect.result}, now {moved:%Y-%m-%d %H:%M})")
        return lines


def _line(run: Run) -> str:
    title = "(a title from outside)" if run.outside_title else one_line(run.title)
    # A command's output may be anything that it fetched.
    is_outside = run.grant.exposed or run.outside_title or run.lane == "command"
    said = "" if is_outside else one_line(run.error or run.result, 120)
    link = f"[{run.answer_note}]" if run.answer_note else ""
    return " ".join(part for part in (f"{run.outcome}: {title}", said and f"— {said}", link) if part)
