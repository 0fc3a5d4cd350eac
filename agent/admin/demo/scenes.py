"""The scenes. Each does what an owner would do, and tells what it then finds in the ledger and the sandbox."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, Protocol, TypeVar

from agent.admin.demo import script as story
from agent.agenda.markers import KIND, provenance_of
from agent.core.calendar import Event
from agent.core.run import Run
from agent.runs.plans import planned_events
from agent.sandbox import Mail, Sandbox
from agent.text.strings import one_line
from agent.wiring import Services

T = TypeVar("T")
_WIDTH = 110


class Wait(Protocol):
    def __call__(self, condition: Callable[[], T | None], what: str) -> T: ...


@dataclass
class Tour:
    sandbox: Sandbox
    services: Services
    wait: Wait
    say: Callable[[str], None]
    # What the owner did, by id, for the check afterwards.
    dragged: list[str] = field(default_factory=list)
    added: dict[str, str] = field(default_factory=dict)
    question: str = ""

    def __post_init__(self) -> None:
        self.today = self.services.today()
        self.tomorrow = self.today + timedelta(days=1)

    def run_of(self, subject: str) -> Run | None:
        """The latest settled run with this id, or for this event or mail."""
        ended = self.services.ledger.ended()
        return next((run for run in ended if run.settled and subject in (run.id, run.event_id, run.message_id)), None)

    def outcome_of(self, subject: str, what: str) -> Run:
        return self.wait(lambda: self.run_of(subject), what)

    def do_now(self, title: str, description: str) -> Run:
        self.say(f'You add an event for now: "{title}".')
        for line in description.splitlines():
            self.say(f"  > {line}")
        self.added[title] = self.sandbox.calendar.add(title, self.now(), description)["id"]
        run = self.outcome_of(self.added[title], f'"{title}" to run')
        self.say(told(run))
        return run

    def drag_to_now(self, event_id: str) -> None:
        self.sandbox.calendar.edit(event_id, start=self.now())

    def planned(self, day: date) -> list[Event]:
        return sorted(planned_events(self.services, day), key=lambda event: event.start or self.now())

    def made_by(self, run: Run) -> list[dict[str, Any]]:
        """The events that a run put on the calendar, or that were put there for it."""
        timers = self.services.calendar.events(having=(KIND, "timer"), instances=False)
        made = (event for event in timers if (provenance := provenance_of(event)) and provenance.parent == run.id)
        return [self.sandbox.calendar.get(event.id) for event in made]

    def answers(self) -> list[Mail]:
        thread = self.sandbox.gmail.get(self.question).thread_id
        return [mail for mail in self.sandbox.gmail.sent if mail.thread_id == thread]

    def traces(self, run: Run) -> dict[str, str]:
        return self.services.records.read_traces(run.id, run.opened)

    def now(self) -> datetime:
        return self.services.clock().replace(microsecond=0)

    def entry(self, event: dict[str, Any]) -> str:
        start = datetime.fromisoformat(event["start"]["dateTime"]).astimezone(self.services.settings.zone)
        return f"  {start:%a %H:%M}  {one_line(event['summary'], _WIDTH)}"


def told(run: Run) -> str:
    return f"  {run.outcome}: {one_line(run.result or run.error or '(no words)', 2 * _WIDTH)}"


def backfill(tour: Tour) -> None:
    tour.say("Nothing was planned for today. The chain check notices, and the planner reads your goals.")
    _show_plan(tour, f"plan:{tour.today}:backfill", tour.today)


def plan_tomorrow(tour: Tour) -> None:
    tour.say("This usually happens at 20:45. The demo has moved it to noon.")
    _show_plan(tour, f"plan:{tour.tomorrow}", tour.tomorrow)


def _show_plan(tour: Tour, run_id: str, day: date) -> None:
    run = tour.outcome_of(run_id, f"the plan for {day}")
    events = tour.planned(day)
    for event in events:
        tour.say(tour.entry(tour.sandbox.calendar.get(event.id)))
    tour.say(f"  done: {len(events)} tasks are on the calendar." if run.outcome == "done" else told(run))


def run_tasks(tour: Tour) -> None:
    ahead = [event for event in tour.planned(tour.today) if event.start and event.start > tour.now()][:2]
    if not ahead:
        tour.say("The planner left the rest of today free.")
        tour.do_now(story.ERRAND, "model: light")
        tour.dragged.append(tour.added[story.ERRAND])
        return
    tour.say(f"Rather than wait for the afternoon, you drag {len(ahead)} of today's tasks to now.")
    for event in ahead:
        tour.drag_to_now(event.id)
        tour.dragged.append(event.id)
    for event in ahead:
        run = tour.outcome_of(event.id, "a planned task to run")
        tour.say(f"  {one_line(event.title, _WIDTH)}")
        tour.say(f"  {told(run)}")


def answer_mail(tour: Tour) -> None:
    tour.say(f'You mail Morrow: "{story.QUESTION}"')
    tour.question = tour.sandbox.gmail.deliver(story.QUESTION, subject="Heat pump")
    answer = tour.wait(tour.answers, "the answer to the mail")[0]
    tour.say(f'Morrow answers in the thread: "{one_line(answer.text, 2 * _WIDTH)}"')
    tour.outcome_of(tour.question, "the mail's run to end")


def fan_out(tour: Tour) -> None:
    traces = tour.traces(tour.do_now(story.FAN_OUT, story.FAN_OUT_WORDS))
    tour.say("Each clone leaves a trace in the vault:")
    for path, trace in traces.items():
        facts = dict(re.findall(r"^- (model|outcome|cost): (.*)", trace.partition("\n## ")[0], re.MULTILINE))
        said = trace.rpartition("\n## Said\n")[2].strip().splitlines()[1:-1] if "\n## Said\n" in trace else []
        branch = "   " * (path.count(".") - 1) + "└─ " if "." in path else ""
        tour.say(f"  {branch}clone {path} ({', '.join(facts.values())})  {one_line(' '.join(said), 70)}")


def stand_down(tour: Tour) -> None:
    run = tour.do_now(story.SET_TIMER, story.TIMER_WORDS.format(url=tour.sandbox.url + story.RACE_PAGE))
    timers = tour.made_by(run)
    if not timers:
        tour.say("The model set no timer.")
        return
    tour.say(tour.entry(timers[0]))
    tour.sandbox.pages[story.RACE_PAGE] = story.CLOSED
    tour.say(f'The page changes to "{story.CLOSED}". You drag the timer to now, and Morrow reads the page first.')
    tour.drag_to_now(timers[0]["id"])
    tour.say(told(tour.outcome_of(timers[0]["id"], "the timer to fire")))


def repair_follow_up(tour: Tour) -> None:
    run = tour.do_now(story.FORGETFUL, story.FORGETFUL_WORDS)
    if run.sensor == "remediated:calendar":
        tour.say("The clone did not schedule the next step. A sensor, with no model, notices and does:")
    else:
        tour.say("The sensor finds nothing to repair.")
    for event in tour.made_by(run):
        tour.say(tour.entry(event))


SCENES = {
    "An empty day is backfilled": backfill,
    "Tomorrow is planned": plan_tomorrow,
    "Tasks run": run_tasks,
    "A mail is answered": answer_mail,
    "A task fans out": fan_out,
    "A timer stands down": stand_down,
    "A forgotten follow-up is repaired": repair_follow_up,
}
