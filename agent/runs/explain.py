"""Say in plain words why something ran, did not run, or is waiting."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from agent.agenda.markers import own_stamp, provenance_of
from agent.agenda.task import read_task
from agent.core.calendar import Calendar, Event
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.run import BUDGET_CAP, CLONE_LANES, MAX_ATTEMPTS, WATCHING, Outcome, Run, Trigger
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.policy.admission import Capacity, admission
from agent.runs.retry import obstacle
from agent.store.install import InstallRecords
from agent.store.leases import Leases
from agent.store.ledger import Ledger
from agent.store.progress import Progress
from agent.store.vitals import Vitals
from agent.text.strings import one_line, unescape_markdown

_EFFECTS_SHOWN = 20
_QUIET_TICKS = 2.5  # with no sign of life for this long, a worker counts as down
_ORIGINS: dict[Trigger, str] = {
    "calendar": "It is an event on the calendar",
    "planned": "The planner put it on the calendar",
    "timer": "It is a timer",
    "follow-up": "It follows up a next step that another task named",
    "repeat": "It is one instance of a recurring task that Morrow set",
    "ask": "It was asked for with `morrow ask`",
    "hook": "A call of a hook started it",
    "mail": "It is a mail",
    "chat": "It is a chat message",
    "plan": "It is a day's plan",
    "backfill": "The chain check found the day short of tasks",
    "preview": "It is a dry run of a day's plan",
}
_ENDINGS: dict[Outcome, str] = {
    "done": "It ran, and was done at {}.",
    "failed": "It failed at {}.",
    "missed": "It did not run: at {} it was too late to start.",
    "skipped": "It was skipped at {}.",
    "cancelled": "It was cancelled at {}.",
    "refused": "It did not run: it was refused at {}.",
}


@dataclass(frozen=True)
class Standing:
    """Where an owed run stands. What is "held" will not move until a person acts or a period ends."""

    kind: Literal["running", "ready", "delayed", "held"]
    words: str


def local_time(moment: datetime, zone: ZoneInfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S}".removesuffix(":00")


def is_alive(vitals: Vitals, name: str, tick: timedelta, now: datetime) -> bool:
    last = vitals.last_available(name)
    return last is not None and now - last < _QUIET_TICKS * tick


class Standings:
    """Puts the verdict on an owed run into words."""

    def __init__(
        self,
        leases: Leases,
        vitals: Vitals,
        state: StateFile,
        records: InstallRecords,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._leases = leases
        self._records = records
        self._vitals = vitals
        self._state = state
        self._settings = settings
        self._clock = clock

    def of(self, run: Run) -> Standing:
        if (check := self._records.last_check()) and check.cause:
            return Standing("held", f"It is waiting. {check.cause.words('en')}")
        if run.is_parked:
            return Standing("held", f"It is {run.waiting}")
        now, state, leases = self._clock(), self._state.read(), self._leases.live()
        hold, clones, zone = self._vitals.holding_off("model"), self._settings.clones, self._settings.zone
        capacity = Capacity(now, clones.total_slots, leases, state.is_paused(now), hold is not None)
        match admission(run, capacity):
            case "running":
                since = local_time(leases[run.subject].since, zone)
                return Standing("running", f"It is running: attempt {run.attempts} of {MAX_ATTEMPTS} began at {since}.")
            case "paused":
                until = local_time(state.paused_until, zone) if state.paused_until else "`morrow resume`"
                return Standing("held", f"It is waiting: Morrow is paused until {until}.")
            case "model on hold" if hold:
                next_try = f"The next try is at {local_time(hold.until, zone)}."
                return Standing("held", f"It is waiting: the model cannot be used ({hold.value}). {next_try}")
            case "cooling down" if run.not_before:
                cause = f"an outage ({run.waiting})" if run.setbacks else run.waiting.rstrip(".")
                words = f"It is waiting: {cause}. The next try is at {local_time(run.not_before, zone)}."
                return Standing("held" if run.waits_for(BUDGET_CAP, WATCHING) else "delayed", words)
            case "subject busy":
                holder = leases[run.subject].holder
                return Standing("delayed", f"It is waiting for {holder}, which is at work on the same thing.")
            case "no slot":
                return Standing("delayed", "It is waiting for a free slot: other runs have all that it may use.")
        if not is_alive(self._vitals, "clones" if run.lane in CLONE_LANES else "tick", self._settings.tick, now):
            return Standing("ready", "It is ready, but no worker is running to take it. `morrow up` starts them.")
        return Standing("ready", "It is ready, and starts at the next tick.")


class RunExplainer:
    def __init__(
        self, ledger: Ledger, progress: Progress, standings: Standings, notes: Path, zone: ZoneInfo, clock: Clock
    ) -> None:
        self._ledger = ledger
        self._progress = progress
        self._standings = standings
        self._notes = notes
        self._zone = zone
        self._clock = clock

    def explain(self, run: Run) -> list[str]:
        arrived = " that arrived at" if run.message_id else ", and came due at"
        lines = [f"{_ORIGINS[run.trigger]}{arrived} {local_time(run.due, self._zone)}."]
        if run.id != run.root:
            lines.append(f"It {'retries' if run.retried else 'comes after'} {run.root}.")
        if run.outcome and run.ended:
            lines.append(f"{_ENDINGS[run.outcome].format(local_time(run.ended, self._zone))} {run.error}".strip())
        else:
            lines.append(self._standings.of(run).words)
            if run.late_at and run.event_id and not run.started:
                lines.append(f"If it has not started by {local_time(run.late_at, self._zone)}, it is missed.")
        if run.result:
            lines.append(f"Result: {unescape_markdown(run.result) if run.day else run.result}")
        if run.answer_note:
            lines.append(f"The whole answer is in {self._notes / run.answer_note}")
        lines += self._effects(run)
        if run.outcome and run.attempts:
            attempts = f"{run.attempts} attempt{'s' * (run.attempts > 1)}"
            lines.append(f"It took {attempts} and {run.duration_ms / 1000:.1f} seconds, and cost ${run.cost:.4f}.")
        if run.sensor == "remediated:calendar":
            lines.append("It named a next step that nothing covered, so a follow-up was put on the calendar.")
        if run.successor:
            lines.append(f"It was taken up again as {self._ledger.latest(run).id}.")
        elif not obstacle(run, self._clock()):
            lines.append(f"`morrow retry {run.id}` runs it again.")
        return lines

    def _effects(self, run: Run) -> list[str]:
        effects = [each for each in self._progress.effects(run.keys).values() if each.run in (run.id, "")]
        lines = [
            f"- {'planned ' + each.result + ' ' if each.kind == 'planned' else ''}{one_line(each.summary)}"
            + " (begun; its result is unknown)" * (each.state == "begun")
            for each in effects
        ]
        more = [f"- and {len(lines) - _EFFECTS_SHOWN} more"] * (len(lines) > _EFFECTS_SHOWN)
        return ["What it did:", *sorted(lines)[:_EFFECTS_SHOWN], *more] if lines else []


class EventExplainer:
    """For an event that has no run."""

    def __init__(self, calendar: Calendar, vitals: Vitals, state: StateFile, settings: Settings, clock: Clock) -> None:
        self._calendar = calendar
        self._vitals = vitals
        self._state = state
        self._settings = settings
        self._clock = clock

    def explain(self, event: Event, start: datetime, earliest: datetime) -> list[str]:
        """`earliest` is as far back as the calendar sense looks."""
        when, installed = local_time(start, self._settings.zone), self._state.read().installed
        stamp, provenance = own_stamp(event), provenance_of(event)
        if stamp:
            return [f"Its stamp says that it ended {stamp.outcome}. The ledger no longer has the run."]
        if event.deleted:
            return [f"It does not run: the event, set for {when}, was deleted."]
        if event.all_day:
            return ["It does not run: it is an all-day event. Give it a start time to make it a task."]
        if event.series_id and provenance and provenance.fires_once:
            series = self._calendar.get(event.series_id)
            if series and series.start != event.original_start:
                return ["It does not run: it repeats a timer, and a timer fires only once."]
        if start < earliest:
            before_install = installed is None or start < installed
            cause = "before Morrow was installed" if before_install else "further back than Morrow looks"
            return [f"It did not run: its time, {when}, is {cause}. Drag it forward to run it."]
        if start > self._clock():
            return [f"It has not run yet: it is due at {when}.", *self._foreseen_obstacles(event)]
        return [f"It came due at {when}, and Morrow has not seen it yet.", self._why_unseen(start)]

    def _foreseen_obstacles(self, event: Event) -> list[str]:
        try:
            read_task(event, self._settings)
        except InputError as error:
            return [f"As it stands, it will be refused. {error}"]
        paused = self._state.read().is_paused(self._clock())
        return ["Morrow is paused, and starts no clone until the pause ends."] if paused else []

    def _why_unseen(self, start: datetime) -> str:
        now = self._clock()
        if trouble := self._vitals.trouble("calendar"):
            return f"The calendar cannot be read: {trouble.cause.words('en')}"
        if not is_alive(self._vitals, "calendar", self._settings.tick, now):
            return "The minute loop is not running. `morrow up` starts it."
        if start < now - self._settings.loop.late:
            return "It was put too far into the past for the minute loop. The hourly audit will find it."
        return "The next tick will."
