"""The evening mail: what happened since the last one, what it cost, and tomorrow's plan."""

from datetime import date, timedelta
from decimal import Decimal

from agent.agenda.listing import is_outside
from agent.core.calendar import Event
from agent.core.clock import day_span
from agent.core.run import Run
from agent.core.settings import Settings
from agent.text.strings import escape_markdown
from agent.wiring import Services

_LINES_A_LIST = 30
_LAST = "evening:last"


def send_evening_mail(services: Services, day: date) -> None:
    settings, key, now = services.settings, f"evening-{day}", services.clock()
    if not settings.plan.evening_mail or services.outgoing.get(key):
        return
    runs = services.ledger.ended(services.flags.value_as_time(_LAST) or now - timedelta(days=1))[::-1]
    events = [event for event in services.calendar.events(*day_span(day, settings.zone)) if not event.all_day]
    events.sort(key=lambda event: event.start or now)
    exposed = any(run.outside_title and not run.quiet for run in runs) or any(is_outside(e) for e in events)
    subject = settings.say(f"Morrow: the plan for {day}", f"Morrow：{day} 的计划")
    services.notifier.send(key, subject, _body(runs, events, day, settings), exposed=exposed)
    services.flags.set(_LAST, now.isoformat())


def _body(runs: list[Run], events: list[Event], day: date, settings: Settings) -> str:
    say = settings.say
    work = [
        run for run in runs if run.lane not in ("plan", "control") and not run.quiet and run.grant.origin != "outsider"
    ]
    parts = [
        _section(heading, [escape_markdown(run.title) for run in work if run.outcome == outcome], settings)
        for outcome, heading in (
            ("done", say("Done", "已完成")),
            ("failed", say("Failed", "失败")),
            ("missed", say("Missed", "错过")),
        )
    ]
    cost = sum((run.cost for run in runs), Decimal(0))
    parts.append(say(f"Cost since the last evening mail: ${cost:.2f}.", f"自上一封晚间邮件以来的花费：${cost:.2f}。"))
    plan = [
        f"{event.start.astimezone(settings.zone):%H:%M} [{escape_markdown(event.title) or '…'}](<{event.link}>)"
        for event in events
        if event.start
    ]
    heading = say(f"The plan for {day}", f"{day} 的计划")
    parts.append(_section(heading, plan, settings) or say(f"Nothing is planned for {day}.", f"{day} 没有安排任务。"))
    return "\n\n".join(part for part in parts if part)


def _section(heading: str, lines: list[str], settings: Settings) -> str:
    shown = lines[:_LINES_A_LIST]
    if rest := len(lines) - len(shown):
        shown.append(settings.say(f"and {rest} more", f"另有 {rest} 项"))
    return f"**{heading} ({len(lines)})**\n\n" + "\n".join(f"- {line}" for line in shown) if lines else ""
