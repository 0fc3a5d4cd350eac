"""A run: one piece of owed work with a stable id."""

import hashlib
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from agent.core.channel import MESSENGERS, Thread
from agent.core.grant import Grant
from agent.text.catalog import Reason

Outcome = Literal["done", "failed", "missed", "skipped", "cancelled", "refused"]
Trigger = Literal[
    "calendar", "planned", "timer", "follow-up", "repeat", "ask", "hook", "mail", "chat", "plan", "backfill", "preview"
]
# How far a task got. The planner trusts it even from an exposed run, since it can carry no words.
Finding = Literal["answered", "partly", "dead_end", "needs_owner"]
# Which slots a run competes for. The first three are clones; the rest run on the pipeline queue.
Lane = Literal["task", "mail", "plan", "command", "control", "say"]
CLONE_LANES: tuple[Lane, ...] = ("task", "mail", "plan")

MAX_ATTEMPTS = 5
RETENTION = timedelta(days=35)

# The reasons that decisions depend on.
BUDGET_CAP = "runs.budget_cap"
BUDGET_IN_FLIGHT = "runs.budget_in_flight"
WATCHING = "runs.watching"
LOST_TRACK = "runs.lost_track"
FOR_OWNER = "waits.for_owner"
FOR_REPLY = "waits.for_reply"


class Run(BaseModel, frozen=True, extra="forbid"):
    """Immutable. It changes only through the transitions below, each of which returns the changed copy."""

    id: str
    root: str  # the id without the suffix that a reopened or retried run gets
    keys: str  # what its effect keys derive from, which a successor inherits
    title: str
    trigger: Trigger
    lane: Lane
    grant: Grant
    due: datetime
    opened: datetime
    late_at: datetime | None = None
    for_owner: bool = False  # the owner asked for it, so it goes first and may use the whole budget
    outside_title: bool = False  # the title may hold text that an outsider wrote

    event_id: str = ""
    edition: str = ""  # a hash of the event as it was last read
    message_id: str = ""
    thread: Thread | None = None
    day: date | None = None
    project: str = ""  # its name is never outside text

    attempts: int = 0
    setbacks: int = 0  # outages in a row
    not_before: datetime | None = None
    wait_reason: Reason | None = None
    untestable_since: datetime | None = None  # since when its `verify:` page has not answered
    started: bool = False  # it has a saved model reply or an effect
    restarted: datetime | None = None  # when an edit last restarted its conversation; `late` then counts from here
    acted: bool = False  # it has begun an outward effect
    woken_by: Literal["", "owner", "other"] = ""  # what ended its last wait: the owner's answer, or anything else
    retried: bool = False
    duration_ms: int = 0

    outcome: Outcome | None = None
    result: str = ""
    finding: Finding | None = None
    short_on_purpose: bool = False  # a plan that means to leave its day with few tasks
    error_reason: Reason | None = None
    ended: datetime | None = None
    cost: Decimal = Decimal(0)
    quiet: bool = False  # its outcome is not reported to the owner
    settled: bool = False  # its outcome has been reported, logged and stamped
    sensor: str = ""  # what the checks after its end found
    answer_note: str = ""  # the vault path of its whole answer
    successor: str = ""

    @property
    def subject(self) -> str:
        """What its lease is on: two runs for one event, mail or date never overlap."""
        if self.day:
            return f"plan:{self.day}"
        if self.thread and self.lane == "mail" and self.channel in MESSENGERS:
            return f"thread:{self.thread.key}"  # in turn, so that each is read with the answer to the one before
        return f"event:{self.event_id}" if self.event_id else self.root

    @property
    def channel(self) -> str:
        """Of the message that started it, if one did."""
        return self.root.partition(":")[0] if self.message_id else ""

    @property
    def rank(self) -> int:
        """Who goes first: the owner's work, then Morrow's own, then an outsider's."""
        return 2 * (not self.for_owner) + (self.grant.origin == "outsider")

    @property
    def error(self) -> str:
        """In English, for the command line and the model. Translate `error_reason` for the owner."""
        return self.error_reason.words("en") if self.error_reason else ""

    @property
    def waiting(self) -> str:
        """In English, like `error`."""
        return self.wait_reason.words("en") if self.wait_reason else ""

    @property
    def is_parked(self) -> bool:
        """It waits for someone's answer, with no lease and no slot."""
        return self.waits_for(FOR_OWNER, FOR_REPLY)

    @property
    def may_interrupt(self) -> bool:
        """Its messages pass quiet hours: the owner has just spoken to it, or set it for this time."""
        if self.woken_by:
            return self.woken_by == "owner"
        is_owners = self.grant.origin == "owner"
        if self.lane == "say":
            return is_owners or self.trigger == "calendar"
        return is_owners and (bool(self.message_id) or self.trigger in ("ask", "timer"))

    def waits_for(self, *codes: str) -> bool:
        return self.wait_reason is not None and self.wait_reason.code in codes

    def is_cooling(self, now: datetime) -> bool:
        return self.not_before is not None and now < self.not_before

    def is_too_late(self, now: datetime) -> bool:
        return self.late_at is not None and now > self.late_at and (self.lane == "plan" or not self.started)

    def begin_attempt(self) -> "Run":
        return self._with(attempts=self.attempts + 1, not_before=None, wait_reason=None)

    def mark_started(self) -> "Run":
        """The model has replied, which also ends a series of outages."""
        return self._with(started=True, setbacks=0)

    def mark_acted(self) -> "Run":
        return self._with(started=True, acted=True)

    def forget_progress(self) -> "Run":
        return self.unpark()._with(started=False, acted=False)

    def unpark(self) -> "Run":
        return self._with(wait_reason=None, not_before=None) if self.is_parked else self

    def mark_woken(self, *, by_owner: bool) -> "Run":
        return self._with(woken_by="owner" if by_owner else "other")

    def expose(self) -> "Run":
        return self._with(grant=self.grant.after_outside_text())

    def expose_to_inbox(self) -> "Run":
        return self._with(grant=self.grant.after_inbox())

    def join_project(self, name: str) -> "Run":
        return self._with(project=name)

    def record_finding(self, finding: Finding) -> "Run":
        return self._with(finding=finding)

    def declare_short(self) -> "Run":
        return self._with(short_on_purpose=True)

    def inherit_keys(self, keys: str) -> "Run":
        return self._with(keys=keys)

    def set_untestable_since(self, since: datetime | None) -> "Run":
        return self._with(untestable_since=since)

    def follow_event(
        self,
        *,
        edition: str,
        title: str,
        trigger: Trigger,
        lane: Lane,
        grant: Grant,
        for_owner: bool,
        thread: Thread | None,
        late: timedelta,
        now: datetime,
    ) -> "Run":
        """Take on what the event says now. An edit restarts the conversation."""
        resumed = self.started and edition == self.edition
        restarted = now if self.started and not resumed else self.restarted
        return self._with(
            title=title,
            edition=edition,
            started=resumed,
            restarted=restarted,
            trigger=trigger,
            lane=lane,
            grant=grant.as_exposed_as(self.grant) if resumed else grant,
            outside_title=grant.exposed,
            for_owner=for_owner,
            thread=thread,
            late_at=self.late_at if self.retried else (restarted or self.due) + late,
        )

    def make_ready(self, late_at: datetime | None) -> "Run":
        """End its cooldown and give it a new deadline."""
        return self._with(late_at=late_at, not_before=None)

    def postpone(self, reason: Reason, until: datetime | None) -> "Run":
        """The attempt does not count."""
        return self._with(attempts=self.attempts - 1, wait_reason=reason, not_before=until, setbacks=0)

    def postpone_for_outage(self, reason: Reason, until: datetime) -> "Run":
        return self.postpone(reason, until)._with(setbacks=self.setbacks + 1)

    def fail_attempt(self, reason: Reason, until: datetime) -> "Run":
        """The attempt counts, and the run stays owed."""
        return self._with(wait_reason=reason, not_before=until)

    def finish(self, result: str, now: datetime, *, quiet: bool = False) -> "Run":
        return self._with(outcome="done", result=result, quiet=quiet, ended=now, wait_reason=None)

    def end(self, outcome: Outcome, reason: Reason, now: datetime, *, quiet: bool = False) -> "Run":
        """For every outcome but "done"."""
        return self._with(outcome=outcome, error_reason=reason, quiet=quiet, ended=now, wait_reason=None)

    def give_up(self, reason: Reason, now: datetime) -> "Run":
        return self.end("failed", reason, now)._with(attempts=MAX_ATTEMPTS)

    def record_usage(self, attempt_ms: int, total_cost: Decimal) -> "Run":
        return self._with(duration_ms=self.duration_ms + attempt_ms, cost=total_cost)

    def redacted(self, redact: Callable[[str], str]) -> "Run":
        return self._with(
            result=redact(self.result),
            error_reason=self.error_reason and _redacted(self.error_reason, redact),
            wait_reason=self.wait_reason and _redacted(self.wait_reason, redact),
        )

    def silence(self) -> "Run":
        return self._with(quiet=True)

    def record_sensor(self, sensor: str) -> "Run":
        return self._with(sensor=sensor)

    def record_answer(self, excerpt: str, note: str) -> "Run":
        """The vault now has the whole answer in `note`, so the ledger keeps only its beginning."""
        return self._with(result=excerpt, answer_note=note)

    def settle(self) -> "Run":
        return self._with(settled=True)

    def afresh(self, now: datetime) -> "Run":
        """The same work with none of this run's progress."""
        kept = ("id", "root", "keys", "title", "trigger", "lane", "grant", "due", "late_at", "for_owner")
        target = ("outside_title", "event_id", "edition", "message_id", "thread", "day")
        return Run(**{name: getattr(self, name) for name in kept + target}, opened=now)

    def as_retry(self, now: datetime, late_at: datetime | None) -> "Run":
        return self.afresh(now)._with(retried=True, late_at=late_at)

    def as_successor_of(self, ended: "Run") -> "Run":
        number = int(ended.id.removeprefix(ended.root).lstrip(":") or 1) + 1
        return self._with(id=f"{ended.root}:{number}", root=ended.root, keys=ended.keys)

    def link_successor(self, successor: "Run") -> "Run":
        return self._with(successor=successor.id)

    def _with(self, **changes: object) -> "Run":
        return self.model_copy(update=changes)


Transition = Callable[[Run], Run]


def _redacted(reason: Reason, redact: Callable[[str], str]) -> Reason:
    values = dict(reason.values)
    for name, value in values.items():
        if isinstance(value, Reason):
            values[name] = _redacted(value, redact)
        elif isinstance(value, str):
            values[name] = redact(value)
    return Reason(code=reason.code, values=values)


def task_id(event_id: str, start: datetime) -> str:
    return f"task:{event_id}:{start.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def stable_key(*parts: object) -> str:
    """32 hex digits, which every calendar accepts as an event's id."""
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:32]
