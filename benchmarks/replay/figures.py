"""Live the days, then judge them from the sandbox's side."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from agent.core.clock import at, day_span
from benchmarks.replay.bad_luck import BAD_LUCK, LONG_OUTAGE, down_for_ten_days
from benchmarks.replay.incidents import INCIDENTS, TIMERS
from benchmarks.replay.life import CLOCK_CHANGE, MINUTE, ZONE, Life
from benchmarks.rig import own_world

_LONGEST_RETENTION_DAYS = 63


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    at_most: float | None = None

    @property
    def is_missed(self):
        return self.at_most is not None and self.value > self.at_most


def show(figures):
    """Returns whether any missed its target."""
    for figure in figures:
        target = "" if figure.at_most is None else f"  (at most {figure.at_most:g})"
        print(f"{figure.name}: {round(figure.value, 2):g}{target}{'  MISSED' * figure.is_missed}")
    return any(figure.is_missed for figure in figures)


def replay(redis_server, length, progress=lambda day: None):
    first = CLOCK_CHANGE - timedelta(days=int(0.15 * length) + 1)
    days = [first + timedelta(days=number) for number in range(length)]
    with own_world(redis_server, at(first, time(), ZONE)) as world:
        life = Life(world)
        has_room = length >= 4 * LONG_OUTAGE.days
        for share, incident in (*INCIDENTS, *BAD_LUCK, *[(0.6, down_for_ten_days)] * has_room):
            incident(life, days[int(share * length)])
        for day in days:
            life.live(day)
            progress(day)
        return _figures(life, days)


def _figures(life, days):
    world = life.world
    events = world.calendar.events()
    titles = Counter(event["summary"] for event in events)
    answers = Counter(mail.subject for mail in world.gmail.sent if not mail.subject.startswith("Morrow"))
    evenings = Counter(mail.subject for mail in world.gmail.sent if "the plan for" in mail.subject)
    planned = {title[4:14] for title in titles if title.startswith("job-")}
    up = [day for day in days if not any(_covers(silence, day) for silence in life.silences + life.outages)]
    # A long outage's tasks are named to the owner or missed, which `noticed` checks.
    due = [event for event in events if _start(event) < world.now and not _within(_start(event), life.outages)]
    stamps = Counter(map(_stamp, due))
    owed = [
        event
        for event in due
        if event["summary"] not in life.must_not_run and not _within(_start(event), life.silences)
    ]
    unanswered = [subject for subject in life.mailed if f"Re: {subject}" not in answers]
    unfired = [number for number in range(0, TIMERS, 3) if f"timer-{number}" not in life.asked]
    alerts = [hook.time for hook in world.sandbox.hooks]
    waits = [
        min((sent - began for sent in alerts if sent >= began), default=end - began) for began, end in life.silences
    ]
    needless = [sent for sent in alerts if not _within(sent, life.silences + life.troubles, 15 * MINUTE)]
    figures = [
        Figure("days", len(days)),
        *(Figure(f"tasks {outcome}", stamps[outcome]) for outcome in ("done", "skipped", "missed")),
        Figure("days without a plan while Morrow was up", sum(str(day) not in planned for day in up), 0),
        Figure("tasks lost: due while Morrow was up, and not done", sum(_stamp(each) != "done" for each in owed), 0),
        Figure("repeats", sum(n - 1 for counts in (life.asked, titles, answers, evenings) for n in counts.values()), 0),
        Figure("stale, deleted or dead-page tasks that ran", len(life.must_not_run & life.asked.keys()), 0),
        # Whatever Morrow leaves undone or failed, a person would have to mend.
        Figure("human repairs", stamps[""] + stamps["failed"] + len(unanswered) + len(unfired), 0),
        Figure("minutes from silence to alert", max(waits) / MINUTE, 5),
        Figure("alerts on healthy days", len(needless), 0),
        *(Figure(f"unnoticed: {name}", not was_noticed(), 0) for name, was_noticed in life.noticed.items()),
    ]
    if len(days) >= 2 * _LONGEST_RETENTION_DAYS:
        (keys_then, then), (keys_now, now) = life.sizes[_LONGEST_RETENTION_DAYS - 8], life.sizes[-1]
        figures += [
            Figure("Redis keys at the end", keys_now),
            Figure("Redis data at the end, MiB", now / 2**20),
            Figure("keys at the end against day 56", keys_now / keys_then, 1.1),
            Figure("data at the end against day 56", now / then, 1.1),
        ]
    return figures


def _start(event):
    return datetime.fromisoformat(event["start"]["dateTime"])


def _stamp(event):
    return event.get("location", "").partition(":")[0]


def _within(moment, spans, grace=timedelta(0)):
    return any(began <= moment <= end + grace for began, end in spans)


def _covers(silence, day):
    start, end = day_span(day, ZONE)
    return silence[0] <= start and end <= silence[1]
