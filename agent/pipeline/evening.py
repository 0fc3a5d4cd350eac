"""The evening message: what happened since the last one, what it cost, progress by goal, and tomorrow's plan."""

from datetime import date, timedelta
from decimal import Decimal

from agent.agenda.listing import is_outside
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock, day_span
from agent.core.log import log_and_continue
from agent.core.run import Run
from agent.core.settings import Settings
from agent.messaging.notifier import Notifier
from agent.pipeline.goal_progress import GoalLine, GoalProgress
from agent.store.flags import Flags
from agent.store.ledger import Ledger
from agent.text.strings import escape_markdown, one_line

_LINES_A_LIST = 30
_LAST_SENT = "evening:last"
_WITHHELD = "(its title is outside text)"


class EveningMessage:
    def __init__(
        self,
        ledger: Ledger,
        calendar: Calendar,
        goals: GoalProgress,
        flags: Flags,
        notifier: Notifier,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._ledger = ledger
        self._calendar = calendar
        self._goals = goals
        self._flags = flags
        self._notifier = notifier
        self._settings = settings
        self._clock = clock

    def send(self, day: date) -> None:
        """Once for `day`, the date that has just been planned."""
        settings, key, now = self._settings, f"evening-{day}", self._clock()
        if not settings.plan.evening_mail or self._notifier.has_queued(key):
            return
        runs = self._ledger.ended(self._flags.value_as_time(_LAST_SENT) or now - timedelta(days=1))[::-1]
        events = [event for event in self._calendar.events(*day_span(day, settings.zone_on(day))) if not event.all_day]
        events.sort(key=lambda event: event.start or now)
        goals: list[GoalLine] = []
        with log_and_continue("reading progress by goal"):  # the plan still goes out, and health names a lost vault
            goals = self._goals.lines(runs, settings.date_at(now))
        exposed = any(run.outside_title and not run.quiet for run in runs) or any(map(is_outside, events))
        self._notifier.send(
            key,
            settings.translate("evening.subject", day=day),
            _body(runs, goals, events, day, settings),
            exposed=exposed or any(goal.exposed for goal in goals),
            retold=_retold(runs, goals, events, day, settings),
        )
        self._flags.set(_LAST_SENT, now.isoformat())


def _body(runs: list[Run], goals: list[GoalLine], events: list[Event], day: date, settings: Settings) -> str:
    translate = settings.translate
    plan = [
        f"{event.start.astimezone(settings.zone_on(day)):%H:%M} {_linked_title(event)}"
        for event in events
        if event.start
    ]
    parts = [
        *_outcomes(runs, settings, withhold=False),
        translate("evening.cost", cost=sum((run.cost for run in runs), Decimal(0))),
        _section(translate("projects.heading"), [f"{goal.checked} {goal.detail}".strip() for goal in goals], settings),
        _section(translate("evening.plan", day=day), plan, settings, numbered=True),
        translate("evening.how_to_change") if plan else translate("evening.nothing_planned", day=day),
    ]
    return "\n\n".join(part for part in parts if part)


def _retold(runs: list[Run], goals: list[GoalLine], events: list[Event], day: date, settings: Settings) -> str:
    """For the run that reads the owner's answer: with each task's id, and with no outside text, since an exposed run
    could not change the plan. The plan comes first, because a thread keeps only each message's beginning."""
    plan = [
        f"{event.start.astimezone(settings.zone_on(day)):%H:%M} "
        f"{_WITHHELD if is_outside(event) else one_line(event.title, 80)} (task {event.id})"
        for event in events
        if event.start
    ]
    parts = [
        "[The evening message, retold with each task's id for change_task. The numbers are those that the owner saw.]",
        _section(settings.translate("evening.plan", day=day), plan, settings, numbered=True),
        _section(settings.translate("projects.heading"), [goal.checked for goal in goals], settings),
        *_outcomes(runs, settings, withhold=True),
    ]
    return "\n\n".join(part for part in parts if part)


def _outcomes(runs: list[Run], settings: Settings, *, withhold: bool) -> list[str]:
    work = [
        run for run in runs if run.lane not in ("plan", "control") and not run.quiet and run.grant.origin != "outsider"
    ]
    return [
        _section(
            settings.translate(f"evening.outcome_{outcome}"),
            [
                _WITHHELD if withhold and run.outside_title else escape_markdown(run.title)
                for run in work
                if run.outcome == outcome
            ],
            settings,
        )
        for outcome in ("done", "failed", "missed")
    ]


def _linked_title(event: Event) -> str:
    title = escape_markdown(event.title) or "…"
    return f"[{title}](<{event.link}>)" if event.link else title


def _section(heading: str, lines: list[str], settings: Settings, *, numbered: bool = False) -> str:
    shown = lines[:_LINES_A_LIST]
    if rest := len(lines) - len(shown):
        shown.append(settings.translate("evening.more", count=rest))
    items = "\n".join(f"{number}. {line}" if numbered else f"- {line}" for number, line in enumerate(shown, 1))
    return f"**{heading} ({len(lines)})**\n\n{items}" if lines else ""
