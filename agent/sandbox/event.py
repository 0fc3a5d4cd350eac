"""One calendar event: what Google accepts, what it silently changes, and how a series unfolds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from dateutil.rrule import rrule, rruleset, rrulestr

from agent.sandbox.wire import Json, Refusal

MAX_TEXT = {"summary": 1024, "location": 1024, "description": 8192}
MAX_KEY, MAX_VALUE, MAX_PROPERTIES, MAX_PROPERTY_BYTES = 44, 1024, 300, 32 * 1024
COLOURS = [str(number) for number in range(1, 12)]


@dataclass(frozen=True, slots=True)
class Event:
    """Never changed in place, so `body` can be shared."""

    body: Json
    start: datetime
    end: datetime
    updated: datetime
    rule: rruleset | None = None
    bare: bool = False

    @property
    def id(self) -> str:
        return str(self.body["id"])

    @property
    def cancelled(self) -> bool:
        return bool(self.body["status"] == "cancelled")

    @property
    def shown(self) -> Json:
        return {"id": self.id, "status": "cancelled"} if self.bare else self.body

    def properties(self, scope: str) -> dict[str, str]:
        return dict(self.shown.get("extendedProperties", {}).get(scope, {}))

    def instances(self, after: datetime, before: datetime, zone: tzinfo) -> Iterator["Event"]:
        """The series' instances that overlap the range, as if none had been edited."""
        length = self.end - self.start
        for local in self.rule.xafter(max(after, self.start) - length, inc=True) if self.rule else ():
            start = local.astimezone(UTC)
            if start >= before:
                return
            if start + length > after:
                yield self._instance(start, start + length, zone)

    def _instance(self, start: datetime, end: datetime, zone: tzinfo) -> "Event":
        body = {key: value for key, value in self.body.items() if key != "recurrence"}
        if "date" in body["start"]:
            day = start.astimezone(zone).date()
            days = timedelta(days=round((end - start) / timedelta(days=1)))
            suffix, body["start"], body["end"] = f"{day:%Y%m%d}", {"date": str(day)}, {"date": str(day + days)}
        else:
            suffix = f"{start:%Y%m%dT%H%M%SZ}"
            body["start"] = body["start"] | {"dateTime": rfc3339(start, zone)}
            body["end"] = body["end"] | {"dateTime": rfc3339(end, zone)}
        body |= {"id": f"{self.id}_{suffix}", "recurringEventId": self.id, "originalStartTime": body["start"]}
        return replace(self, body=body, start=start, end=end, rule=None)


def rfc3339(moment: datetime, zone: tzinfo, precision: str = "seconds") -> str:
    return moment.astimezone(zone).isoformat(timespec=precision).replace("+00:00", "Z")


def read_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError, TypeError):
        raise Refusal(400, "Invalid time zone definition.") from None


def read_moment(text: str, zone: tzinfo | None = None) -> datetime:
    """RFC 3339, in UTC. The offset may be left out only where a zone is given."""
    try:
        moment = datetime.fromisoformat(text)
        if not re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", text) or not (moment.tzinfo or zone):
            raise ValueError
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    except (ValueError, TypeError, OverflowError):
        raise Refusal(400, "Bad Request: a time needs seconds and an offset or a zone", "badRequest") from None


def read_compact(text: str, zone: tzinfo) -> datetime:
    """iCalendar's 20270105, 20270105T090000 or 20270105T010000Z, in UTC."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)


def merged(old: Json, patch: Json) -> Json:
    """Objects merge by key, null deletes, anything else replaces."""
    new = dict(old)
    for key, value in patch.items():
        if value is None:
            new.pop(key, None)
        elif isinstance(value, dict):
            new[key] = merged(old[key] if isinstance(old.get(key), dict) else {}, value)
        else:
            new[key] = value
    return new


def accept(body: Json, zone: tzinfo, now: datetime) -> Event:
    body = body | {"updated": rfc3339(now, UTC, "milliseconds")}
    start, end = _edge(body, "start", zone), _edge(body, "end", zone)
    if ("date" in body["start"]) != ("date" in body["end"]):
        raise Refusal(400, "Start and end times must either both be date or both be dateTime.")
    if end < start:
        raise Refusal(400, "The specified time range is empty.", "timeRangeEmpty")
    if body["status"] not in ("confirmed", "tentative", "cancelled") or body.get("colorId", "1") not in COLOURS:
        raise Refusal(400, "Invalid status or color id.")
    for key, most in MAX_TEXT.items():
        if text := body.pop(key, ""):
            body[key] = str(text)[:most]
    if "extendedProperties" in body:
        body["extendedProperties"] = _properties(body["extendedProperties"])
    return Event(body, start, end, now, _rule(body, start, zone) if body.get("recurrence") else None)


def _edge(body: Json, key: str, zone: tzinfo) -> datetime:
    edge = body.get(key)
    if not isinstance(edge, dict) or ("date" in edge) == ("dateTime" in edge):
        raise Refusal(400, f"Missing or invalid {key} time.", "required")
    if "date" in edge:
        try:
            return datetime.combine(date.fromisoformat(edge["date"]), time(), zone).astimezone(UTC)
        except (ValueError, TypeError):
            raise Refusal(400, f"Invalid {key} date.") from None
    moment = read_moment(edge["dateTime"], read_zone(edge["timeZone"]) if "timeZone" in edge else None)
    body[key] = edge | {"dateTime": rfc3339(moment, zone)}
    return moment.replace(microsecond=0)


def _properties(scopes: Json) -> Json:
    kept = {
        scope: {key: str(value)[:MAX_VALUE] for key, value in pairs.items() if len(key) <= MAX_KEY}
        for scope, pairs in scopes.items()
    }
    sizes = [len((key + value).encode()) for pairs in kept.values() for key, value in pairs.items()]
    if len(sizes) > MAX_PROPERTIES or sum(sizes) > MAX_PROPERTY_BYTES:
        raise Refusal(400, "The extended properties are too many or too large.")
    return {scope: pairs for scope, pairs in kept.items() if pairs}


def _rule(body: Json, start: datetime, zone: tzinfo) -> rruleset:
    if "dateTime" in body["start"]:
        if "timeZone" not in body["start"]:
            raise Refusal(400, "Missing time zone definition for start time.", "required")
        zone = read_zone(body["start"]["timeZone"])
    rules = rruleset(cache=True)
    rules.rdate(start)
    try:
        for line in body["recurrence"]:
            head, _, value = line.partition(":")
            kind, named = head.partition(";")[0], head.partition("TZID=")[2].partition(";")[0]
            if kind == "RRULE":
                value = re.sub(r"(?<=UNTIL=)\w+", lambda end: f"{read_compact(end[0], zone):%Y%m%dT%H%M%SZ}", value)
                rule = rrulestr(value, dtstart=start.astimezone(zone))
                if isinstance(rule, rrule):
                    rules.rrule(rule)
                continue
            for text in value.split(","):
                moment = read_compact(text, read_zone(named) if named else zone)
                {"RDATE": rules.rdate, "EXDATE": rules.exdate}[kind](moment)
    except (ValueError, KeyError, TypeError):
        raise Refusal(400, "Invalid recurrence rule.") from None
    return rules
