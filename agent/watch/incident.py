"""When to alert: when trouble starts, if something worse joins it, rarely as a reminder, and at its end."""

from datetime import datetime, timedelta

from agent.core.settings import Settings
from agent.text.strings import one_line
from agent.watch.checks import DEAD_TICKS, local_time
from agent.watch.health import Health
from agent.watch.state import AlertMessage, Incident, WatchState

REMIND_AFTER = timedelta(hours=12)
_LONGEST_CAUSE = 400
_SHORTEST_DOUBT = timedelta(seconds=5)


def next_alert(state: WatchState, health: Health, now: datetime, settings: Settings) -> AlertMessage | None:
    """Update the state with one more health check, and return what the owner must now be told."""
    if health.state == "trouble":
        return _trouble(state, health, now, settings)
    state.worse_since = None
    incident = state.incident
    if incident is None:
        return None
    incident.well_since = (incident.well_since or now) if health.healthy else None
    if incident.well_since is None or now - incident.well_since < max(DEAD_TICKS * settings.tick, _SHORTEST_DOUBT):
        return None
    state.incident = None
    began, ended = local_time(incident.began, settings), local_time(incident.well_since, settings)
    body = settings.translate("health.recovered_body", began=began, ended=ended, summary=incident.summary)
    title = settings.translate("health.recovered")
    return AlertMessage(key=f"recovered:{now.isoformat()}", title=title, body=body, created=now, good_news=True)


def _trouble(state: WatchState, health: Health, now: datetime, settings: Settings) -> AlertMessage | None:
    incident = state.incident
    faults = sorted(health.faults, key=lambda check: -check.severity)
    severity = faults[0].severity
    if incident:
        incident.well_since = None
        if now - incident.told <= DEAD_TICKS * settings.tick:  # one cause turns its lines red a tick or two apart
            incident.severity = max(incident.severity, severity)
    if incident and severity <= incident.severity:
        state.worse_since = None
        if now - incident.told < REMIND_AFTER:
            return None
        title = settings.translate("health.still_needs_you")
    else:
        state.worse_since = state.worse_since or now
        if now - state.worse_since < max(settings.tick, _SHORTEST_DOUBT):
            return None
        title = settings.translate("health.needs_you")
    began, details = incident.began if incident else state.worse_since or now, [check.detail for check in faults]
    state.incident = Incident(began=began, told=now, severity=severity, summary=" ".join(details))
    state.worse_since = None
    as_of = settings.translate("health.as_of", time=local_time(now, settings))
    causes = [
        settings.translate("health.cause", cause=one_line(each.cause, _LONGEST_CAUSE)) for each in faults if each.cause
    ]
    body = "\n\n".join(dict.fromkeys([*details, *causes, *(check.fix for check in faults), as_of]))
    return AlertMessage(key=f"trouble:{now.isoformat()}", title=title, body=body, created=now)
