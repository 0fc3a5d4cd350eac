"""The evening message: what happened since the last one, what it cost, and tomorrow's plan."""

from datetime import date, timedelta
from decimal import Decimal

from agent.agenda.listing import is_outside
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock, day_span
from agent.core.run import Run
from agent.core.settings import Settings
from agent.messaging.notifier import Notifier
from agent.store.flags import Flags
from agent.store.ledger import Ledger
from agent.text.strings import escape_markdown

_LINES_A_LIST = 30
_LAST_SENT = "evening:last"


class EveningMessage:
    def __init__(
        self, ledger: Ledger, calendar: Calendar, flags: Flags, notifier: Notifier, settings: Settings, clock: Clock
    ) -> None:
        self._ledger = ledger
        self._calendar = calendar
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
        events = [event for event in self._calendar.events(*day_span(day, settings.zone)) if not event.all_day]
        events.sort(key=lambda event: event.start or now)
        exposed = any(run.outside_title and not run.quiet for run in runs) or any(map(is_outside, events))
        subject = settings.translate("evening.subject", day=day)
        self._notifier.send(key, subject, _body(runs, events, day, settings), exposed=exposed)
        self._flags.set(_LAST_SENT, now.isoformat())


def _body(runs: list[Run], events: list[Event], day: date, settings: Settings) -> str:
    translate = settings.translate
    work = [
        run for run in runs if run.lane not in ("plan", "control") and not run.quiet and run.grant.origin != "outsider"
    ]
    parts = [
        _section(
            translate(f"evening.outcome_{outcome}"),
            [escape_markdown(run.title) for run in work if run.outcome == outcome],
            settings,
        )
        for outcome in ("done", "failed", "missed")
    ]
    parts.append(translate("evening.cost", cost=sum((run.cost for run in runs), Decimal(0))))
    plan = [f"{event.start.astimezone(settings.zone):%H:%M} {_linked_title(event)}" for event in events if event.start]
    section = _section(translate("evening.plan", day=day), plan, settings)
    parts.append(section or translate("evening.nothing_planned", day=day))
    return "\n\n".join(part for part in parts if part)


def _linked_title(event: Event) -> str:
    title = escape_markdown(event.title) or "…"
    return f"[{title}](<{event.link}>)" if event.link else title


def _section(heading: str, lines: list[str], settings: Settings) -> str:
    shown = lines[:_LINES_A_LIST]
    if rest := len(lines) - len(shown):
        shown.append(settings.translate("evening.more", count=rest))
    return f"**{heading} ({len(lines)})**\n\n" + "\n".join(f"- {line}" for line in shown) if lines else ""
