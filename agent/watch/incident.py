"""When to speak: when trouble starts, if something graver joins it, rarely as a reminder, and at its end."""

from datetime import datetime, timedelta

from agent.core.settings import Settings
from agent.watch.checks import DEAD_TICKS, moment
from agent.watch.health import Health
from agent.watch.journal import Incident, Message, Record

REMIND_AFTER = timedelta(hours=12)
_SHORTEST_DOUBT = timedelta(seconds=5)
# A fault explains those of its own gravity and below, so they share its alert.
_GRAVITY = {
    "disk": 1,
    **dict.fromkeys(("plan", "runs", "settle", "outbox", "audit", "phone"), 2),
    "model": 3,
    **dict.fromkeys(("calendar", "inbox", "chain", "google"), 4),
    **dict.fromkeys(("clones", "tick", "redis", "state"), 5),
}


def news(record: Record, health: Health, now: datetime, settings: Settings) -> Message | None:
    """Move the record on by one look, and return what the owner must now be told."""
    if health.state == "trouble":
        return _trouble(record, health, now, settings)
    record.worse_since = None
    incident = record.incident
    if incident is None:
        return None
    incident.well_since = (incident.well_since or now) if health.healthy else None
    if incident.well_since is None or now - incident.well_since < max(DEAD_TICKS * settings.tick, _SHORTEST_DOUBT):
        return None
    record.incident = None
    began, ended = moment(incident.began, settings), moment(incident.well_since, settings)
    body = settings.say(
        f"There is nothing to do. From {began} to {ended} the trouble was: {incident.summary}",
        f"无需处理。{began} 至 {ended} 期间的故障：{incident.summary}",
    )
    title = settings.say("Morrow has recovered", "Morrow 已恢复")
    return Message(key=f"recovered:{now.isoformat()}", title=title, body=body, created=now, good_news=True)


def _trouble(record: Record, health: Health, now: datetime, settings: Settings) -> Message | None:
    incident, say = record.incident, settings.say
    faults = sorted(health.faults, key=lambda check: -_GRAVITY[check.name])
    gravity = _GRAVITY[faults[0].name]
    if incident:
        incident.well_since = None
        if now - incident.told <= DEAD_TICKS * settings.tick:  # one cause turns its lines red a tick or two apart
            incident.gravity = max(incident.gravity, gravity)
    if incident and gravity <= incident.gravity:
        record.worse_since = None
        if now - incident.told < REMIND_AFTER:
            return None
        title = say("Morrow still needs you", "Morrow 仍需要你处理")
    else:
        record.worse_since = record.worse_since or now
        if now - record.worse_since < max(settings.tick, _SHORTEST_DOUBT):
            return None
        title = say("Morrow needs you", "Morrow 需要你处理")
    began = incident.began if incident else record.worse_since or now
    record.incident = Incident(began=began, told=now, gravity=gravity, summary=" ".join(each.detail for each in faults))
    record.worse_since = None
    lines = [*(check.detail for check in faults), *dict.fromkeys(check.fix for check in faults)]
    body = "\n\n".join([*lines, say(f"As of {moment(now, settings)}.", f"截至 {moment(now, settings)}。")])
    return Message(key=f"trouble:{now.isoformat()}", title=title, body=body, created=now)
