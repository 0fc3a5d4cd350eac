"""Say in plain words why something ran, did not run, or is waiting."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from agent.agenda.markers import own_stamp, provenance_of
from agent.agenda.task import read_task
from agent.core.calendar import Event
from agent.core.errors import InputError
from agent.core.run import CLONE_LANES, MAX_ATTEMPTS, Outcome, Run, Trigger, has_room
from agent.runs.retry import obstacle
from agent.text.strings import one_line, unescape_markdown
from agent.wiring import Services

_EFFECTS_SHOWN = 20
_QUIET_TICKS = 2.5  # with no sign of life for this long, a worker counts as down
_ORIGINS: dict[Trigger, str] = {
    "calendar": "It is an event on the calendar",
    "planned": "The planner put it on the calendar",
    "timer": "It is a timer",
    "follow-up": "It follows up a next step that another task named",
    "ask": "It was asked for with `morrow ask`",
    "mail": "It is a mail",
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


def local(services: Services, moment: datetime) -> str:
    return f"{moment.astimezone(services.settings.zone):%Y-%m-%d %H:%M:%S}".removesuffix(":00")


def is_alive(services: Services, vital: str) -> bool:
    last = services.vitals.last_success(vital)
    return last is not None and services.clock() - last < _QUIET_TICKS * services.settings.tick


def standing_of(services: Services, run: Run) -> Standing:
    now, state, leases = services.clock(), services.state.read(), services.leases.live()
    lease, needs_model = leases.get(run.subject), run.lane in CLONE_LANES
    if lease and lease.holder == run.id:
        since = local(services, lease.since)
        return Standing("running", f"It is running: attempt {run.attempts} of {MAX_ATTEMPTS} began at {since}.")
    if needs_model and state.is_paused(now):
        until = local(services, state.paused_until) if state.paused_until else "`morrow resume`"
        return Standing("held", f"It is waiting: Morrow is paused until {until}.")
    if needs_model and (hold := services.vitals.holding_off("model")):
        until = local(services, hold.until)
        return Standing("held", f"It is waiting: Claude cannot be used ({hold.value}). The next try is at {until}.")
    if run.not_before and run.is_cooling(now):
        cause = f"an outage ({run.waiting})" if run.setbacks else run.waiting.rstrip(".")
        words = f"It is waiting: {cause}. The next try is at {local(services, run.not_before)}."
        return Standing("held" if run.waiting.startswith(("budget: the", "watching")) else "delayed", words)
    if lease:
        return Standing("delayed", f"It is waiting for {lease.holder}, which is at work on the same thing.")
    if not has_room(run.lane, Counter(each.lane for each in leases.values()), services.slots):
        return Standing("delayed", "It is waiting for a free slot: other runs have all that it may use.")
    if not is_alive(services, "clones" if needs_model else "tick"):
        return Standing("ready", "It is ready, but no worker is running to take it. `morrow up` starts them.")
    return Standing("ready", "It is ready, and starts at the next tick.")


def explain_run(services: Services, run: Run) -> list[str]:
    arrived = "that arrived at" if run.message_id else "and came due at"
    lines = [f"{_ORIGINS[run.trigger]}{'' if run.message_id else ','} {arrived} {local(services, run.due)}."]
    if run.id != run.root:
        lines.append(f"It {'retries' if run.retried else 'comes after'} {run.root}.")
    if run.outcome and run.ended:
        lines.append(f"{_ENDINGS[run.outcome].format(local(services, run.ended))} {run.error}".strip())
    else:
        lines.append(standing_of(services, run).words)
        if run.late_at and run.event_id and not run.started:
            lines.append(f"If it has not started by {local(services, run.late_at)}, it is missed.")
    if run.result:
        lines.append(f"Result: {unescape_markdown(run.result) if run.day else run.result}")
    if run.answer_note:
        lines.append(f"The whole answer is in {services.records.root / run.answer_note}")
    lines += _effects(services, run)
    if run.outcome and run.attempts:
        attempts = f"{run.attempts} attempt{'s' * (run.attempts > 1)}"
        lines.append(f"It took {attempts} and {run.duration_ms / 1000:.1f} seconds, and cost ${run.cost:.4f}.")
    if run.sensor == "remediated:calendar":
        lines.append("It named a next step that nothing covered, so a follow-up was put on the calendar.")
    if run.successor:
        lines.append(f"It was taken up again as {services.ledger.latest(run).id}.")
    elif not obstacle(run, services.settings, services.clock()):
        lines.append(f"`morrow retry {run.id}` runs it again.")
    return lines


def _effects(services: Services, run: Run) -> list[str]:
    effects = [each for each in services.progress.effects(run.keys).values() if each.run in (run.id, "")]
    lines = [
        f"- {'planned ' + each.result + ' ' if each.kind == 'planned' else ''}{one_line(each.summary)}"
        + " (begun; its result is unknown)" * (each.state == "begun")
        for each in effects
    ]
    more = [f"- and {len(lines) - _EFFECTS_SHOWN} more"] * (len(lines) > _EFFECTS_SHOWN)
    return ["What it did:", *sorted(lines)[:_EFFECTS_SHOWN], *more] if lines else []


def explain_event(services: Services, event: Event, start: datetime, earliest: datetime) -> list[str]:
    """For an event with no run. `earliest` is as far back as the calendar sense looks."""
    when, installed = local(services, start), services.state.read().installed
    stamp, provenance = own_stamp(event), provenance_of(event)
    if stamp:
        return [f"Its stamp says that it ended {stamp.outcome}. The ledger no longer has the run."]
    if event.deleted:
        return [f"It does not run: the event, set for {when}, was deleted."]
    if event.all_day:
        return ["It does not run: it is an all-day event. Give it a start time to make it a task."]
    if event.series_id and provenance and provenance.trigger != "planned":
        series = services.calendar.get(event.series_id)
        if series and series.start != event.original_start:
            return ["It does not run: it repeats a timer, and a timer fires only once."]
    if start < earliest:
        before_install = installed is None or start < installed
        cause = "before Morrow was installed" if before_install else "further back than Morrow looks"
        return [f"It did not run: its time, {when}, is {cause}. Drag it forward to run it."]
    if start > services.clock():
        return [f"It has not run yet: it is due at {when}.", *_prospects(services, event)]
    lines = [f"It came due at {when}, and Morrow has not seen it yet."]
    if trouble := services.vitals.trouble("calendar"):
        return [*lines, f"The calendar cannot be read: {trouble.value}"]
    if not is_alive(services, "calendar"):
        return [*lines, "The minute loop is not running. `morrow up` starts it."]
    if start < services.clock() - services.settings.loop.late:
        return [*lines, "It was put too far into the past for the minute loop. The hourly audit will find it."]
    return [*lines, "The next tick will."]


def _prospects(services: Services, event: Event) -> list[str]:
    try:
        read_task(event, services.settings)
    except InputError as error:
        return [f"As it stands, it will be refused. {error}"]
    return ["Morrow is paused, and starts no clone until the pause ends."] * services.pause.is_on()
