"""A run: one piece of owed work with a stable id."""

import hashlib
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from agent.core.grant import Grant
from agent.core.mailbox import Thread

Outcome = Literal["done", "failed", "missed", "skipped", "cancelled", "refused"]
Trigger = Literal["calendar", "planned", "timer", "follow-up", "ask", "mail", "plan", "backfill", "preview"]
# Which slots a run competes for. The first three are clones; the rest run on the pipeline queue.
Lane = Literal["task", "mail", "plan", "command", "control"]
CLONE_LANES: tuple[Lane, ...] = ("task", "mail", "plan")

MAX_ATTEMPTS = 5
RETENTION = timedelta(days=35)


class Run(BaseModel, frozen=True):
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
    outside_title: bool = False

    event_id: str = ""
    edition: str = ""
    message_id: str = ""
    thread: Thread | None = None
    day: date | None = None

    attempts: int = 0
    setbacks: int = 0  # outages in a row
    not_before: datetime | None = None
    waiting: str = ""  # why it is cooling down
    untestable_since: datetime | None = None
    started: bool = False  # it has a saved model reply or an effect
    restarted: datetime | None = None  # when an edit last restarted its conversation; `late` then counts from here
    acted: bool = False
    retried: bool = False
    duration_ms: int = 0

    outcome: Outcome | None = None
    result: str = ""
    error: str = ""
    ended: datetime | None = None
    cost: Decimal = Decimal(0)
    quiet: bool = False  # its outcome is no news to the owner
    settled: bool = False
    sensor: str = ""
    answer_note: str = ""
    successor: str = ""

    @property
    def subject(self) -> str:
        """What its lease is on: two runs for one event, mail or date never overlap."""
        if self.day:
            return f"plan:{self.day}"
        return f"event:{self.event_id}" if self.event_id else self.root

    @property
    def rank(self) -> int:
        """Who goes first: the owner's work, then Morrow's own, then an outsider's."""
        return 2 * (not self.for_owner) + (self.grant.origin == "outsider")

    def is_cooling(self, now: datetime) -> bool:
        return self.not_before is not None and now < self.not_before

    def is_too_late(self, now: datetime) -> bool:
        return self.late_at is not None and now > self.late_at and (self.lane == "plan" or not self.started)

    def but(self, **changes: object) -> "Run":
        return self.model_copy(update=changes)

    def afresh(self, now: datetime) -> "Run":
        """The same work with none of this run's progress."""
        kept = ("id", "root", "keys", "title", "trigger", "lane", "grant", "due", "late_at", "for_owner")
        target = ("outside_title", "event_id", "edition", "message_id", "thread", "day")
        return Run(**{name: getattr(self, name) for name in kept + target}, opened=now)


def task_id(event_id: str, start: datetime) -> str:
    return f"task:{event_id}:{start.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def stable_key(*parts: object) -> str:
    """A stable key, in the alphabet that Google allows for an event's id."""
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:32]


def has_room(lane: Lane, busy: Counter[str], slots: int) -> bool:
    """Tasks leave one slot for the owner's mail, and the two together leave one for the planner."""
    if lane not in CLONE_LANES:
        return not busy[lane]
    if lane == "task" and busy["task"] >= slots - 2:
        return False
    if lane != "plan" and busy["task"] + busy["mail"] >= slots - 1:
        return False
    return sum(busy[each] for each in CLONE_LANES) < slots
