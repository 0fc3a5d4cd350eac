"""The scenes. Each does what an owner would do, and tells what it then finds in the ledger and the sandbox."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, Protocol, TypeVar

from agent.admin.demo import script
from agent.agenda.markers import KIND, provenance_of
from agent.core.calendar import Event
from agent.core.run import Run
from agent.sandbox import Mail, Sandbox
from agent.text.strings import one_line
from agent.wiring import Services

T = TypeVar("T")
_WIDTH = 110


class Wait(Protocol):
    def __call__(self, condition: Callable[[], T | None], what: str) -> T: ...


@dataclass
class Demo:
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
        self.say(outcome_line(run))
        return run

    def drag_to_now(self, event_id: str) -> None:
        self.sandbox.calendar.edit(event_id, start=self.now())

    def planned(self, day: date) -> list[Event]:
        return sorted(self.services.plans.planned_events(day), key=lambda event: event.start or self.now())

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


def outcome_line(run: Run) -> str:
    return f"  {run.outcome}: {one_line(run.result or run.error or '(no words)', 2 * _WIDTH)}"


def backfill(demo: Demo) -> None:
    demo.say("Nothing was planned for today. The chain check notices, and the planner reads your goals.")
    _show_plan(demo, f"plan:{demo.today}:backfill", demo.today)


def plan_tomorrow(demo: Demo) -> None:
    demo.say("This usually happens at 20:45. The demo has moved it to noon.")
    _show_plan(demo, f"plan:{demo.tomorrow}", demo.tomorrow)


def _show_plan(demo: Demo, run_id: str, day: date) -> None:
    run = demo.outcome_of(run_id, f"the plan for {day}")
    events = demo.planned(day)
    for event in events:
        demo.say(demo.entry(demo.sandbox.calendar.get(event.id)))
    demo.say(f"  done: {len(events)} tasks are on the calendar." if run.outcome == "done" else outcome_line(run))


def run_tasks(demo: Demo) -> None:
    ahead = [event for event in demo.planned(demo.today) if event.start and event.start > demo.now()][:2]
    if not ahead:
        demo.say("The planner left the rest of today free.")
        demo.do_now(script.ERRAND, "model: light")
        demo.dragged.append(demo.added[script.ERRAND])
        return
    demo.say(f"Rather than wait for the afternoon, you drag {len(ahead)} of today's tasks to now.")
    for event in ahead:
        demo.drag_to_now(event.id)
        demo.dragged.append(event.id)
    for event in ahead:
        run = demo.outcome_of(event.id, "a planned task to run")
        demo.say(f"  {one_line(event.title, _WIDTH)}")
        demo.say(f"  {outcome_line(run)}")


def answer_mail(demo: Demo) -> None:
    demo.say(f'You mail Morrow: "{script.QUESTION}"')
    demo.question = demo.sandbox.gmail.deliver(script.QUESTION, subject="Heat pump")
    answer = demo.wait(demo.answers, "the answer to the mail")[0]
    demo.say(f'Morrow answers in the thread: "{one_line(answer.text, 2 * _WIDTH)}"')
    demo.outcome_of(demo.question, "the mail's run to end")


def fan_out(demo: Demo) -> None:
    traces = demo.traces(demo.do_now(script.FAN_OUT, script.FAN_OUT_WORDS))
    demo.say("Each clone leaves a trace in the vault:")
    for path, trace in traces.items():
        facts = dict(re.findall(r"^- (model|outcome|cost): (.*)", trace.partition("\n## ")[0], re.MULTILINE))
        said = trace.rpartition("\n## Said\n")[2].strip().splitlines()[1:-1] if "\n## Said\n" in trace else []
        branch = "   " * (path.count(".") - 1) + "└─ " if "." in path else ""
        demo.say(f"  {branch}clone {path} ({', '.join(facts.values())})  {one_line(' '.join(said), 70)}")


def stand_down(demo: Demo) -> None:
    run = demo.do_now(script.SET_TIMER, script.TIMER_WORDS.format(url=demo.sandbox.url + script.RACE_PAGE))
    timers = demo.made_by(run)
    if not timers:
        demo.say("The model set no timer.")
        return
    demo.say(demo.entry(timers[0]))
    demo.sandbox.pages[script.RACE_PAGE] = script.CLOSED
    demo.say(f'The page changes to "{script.CLOSED}". You drag the timer to now, and Morrow reads the page first.')
    demo.drag_to_now(timers[0]["id"])
    demo.say(outcome_line(demo.outcome_of(timers[0]["id"], "the timer to fire")))


def repair_follow_up(demo: Demo) -> None:
    run = demo.do_now(script.FORGETFUL, script.FORGETFUL_WORDS)
    if run.sensor == "remediated:calendar":
        demo.say("The clone did not schedule the next step. A sensor, with no model, notices and does:")
    else:
        demo.say("The sensor finds nothing to repair.")
    for event in demo.made_by(run):
        demo.say(demo.entry(event))


SCENES = {
    "An empty day is backfilled": backfill,
    "Tomorrow is planned": plan_tomorrow,
    "Tasks run": run_tasks,
    "A mail is answered": answer_mail,
    "A task fans out": fan_out,
    "A timer stands down": stand_down,
    "A forgotten follow-up is repaired": repair_follow_up,
}
