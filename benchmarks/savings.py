"""Model input over one day, as Morrow sends it and as it would be if the model polled for itself.

    python -m benchmarks.savings

The day is made up, and lived in the sandbox with a scripted model: planned tasks of one, two and three turns, 4 of the
owner's tasks, 6 of their mails, 4 from strangers, 30 newsletters, and the evening's plan. Morrow's figure is every
request that reached the model.

The baseline is worked out from that recording. It does the same work with the same requests, and polls besides. A poll
is a fresh conversation with Morrow's own system prompt and default tools: one request to ask for the calendar and the
inbox, and a second with the listings. It is given the benefit of each doubt. It tells newsletters by their headings,
checks no sender, marks nothing as handled, carries no poll into the work, and pays for no second request when it finds
only tasks.

A token is four bytes of a request's JSON, on both sides. That is no tokenizer, and cached input counts in full.
"""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from agent.sandbox import call
from agent.sandbox.claude import BYTES_PER_TOKEN
from benchmarks.rig import isolate, own_redis, own_world
from benchmarks.table import report

TARGET = 0.8
MINUTE, DAY = timedelta(minutes=1), 1440
MIDNIGHT = datetime(2027, 1, 4, 16, tzinfo=UTC)  # in Shanghai, the default zone
FIRST_SLOT, SLOTS, PLAN_AT = 120, 228, 20 * 60 + 45
POLL = "Check the calendar for tasks that fell due, and the inbox for mail that came, since {since}. Do what is owed."
JOBS = {
    "Draft": ("Draft the opening paragraph of the next chapter, in the voice of the last one.", []),
    "Review": (
        "Look through the notes on the book and say which chapter most needs work.",
        [call("search_notes", query="book")],
    ),
    "Record": (
        "Read the goals, compare them with this week's progress, and add a line to the progress note.",
        [
            call("read_file", path="goals/annual.md"),
            call("write_note", path="notes/progress.md", text="On course.", append=True),
        ],
    ),
}
GOALS = "".join(f"- Finish chapter {number} of the book, and have it read by a friend.\n" for number in range(1, 13))
LETTER = "Could you look at the week ahead and tell me when there is room for two hours of writing? " * 3


@dataclass(frozen=True)
class Arrival:
    kind: str  # "task", "mail" or "noise"
    line: str  # as a listing shows it


def plan_of(count):
    for number in range(count):
        minute, job = FIRST_SLOT + 5 * (number * SLOTS // count), list(JOBS)[number % len(JOBS)]
        start = f"{minute // 60:02}:{minute % 60:02}"
        yield {"start": start, "title": f"{job} {number}", "description": JOBS[job][0]}


def script(planned):
    def answer(request):
        if "plan_tasks" in request.tools:
            turns = [call("plan_tasks", tasks=list(plan_of(planned)))]
        elif "tell_owner" in request.tools:
            turns = [call("tell_owner", summary="Someone asks about the week ahead.")]
        else:
            reply = [call("recall", query="writing"), call("reply", body="Thursday morning is free.")]
            turns = next((turns for job, (_, turns) in JOBS.items() if f"Task: {job}" in request.prompt), reply)
        assert not request.errors, request.errors
        return turns[request.turn] if request.turn < len(turns) else "Done."

    return answer


def mail_of_the_day():
    """By minute: its kind, and how to deliver it."""
    listed = {"List-Id": "<news.example.org>", "List-Unsubscribe": "<mailto:stop@example.org>", "Precedence": "bulk"}
    return (
        {17 + 47 * number: ("noise", {"sender": "news@example.org", "headers": listed}) for number in range(30)}
        | {483 + 131 * number: ("mail", {}) for number in range(6)}
        | {551 + 173 * number: ("mail", {"sender": f"stranger{number}@example.net"}) for number in range(4)}
    )


def record(world, planned):
    """Live the day. Returns what arrived in each minute; a tick in any other minute would ask no model."""
    world.claude.script = script(planned)
    world.configure(plan={"enabled": True}, budget={"daily_usd": 100, "monthly_usd": 1000})
    (world.home / "vault/goals").mkdir(parents=True)
    (world.home / "vault/goals/annual.md").write_text(GOALS)
    world.boot()  # on the evening before, so the day is planned
    world.claude.requests.clear()
    for number in range(4):
        world.calendar.add(f"Review errand {number}", MIDNIGHT + (572 + 150 * number) * MINUTE, JOBS["Review"][0])
    arrivals, mail = defaultdict(list), mail_of_the_day()
    for event in world.services.calendar.events(MIDNIGHT, MIDNIGHT + DAY * MINUTE):
        line = f"{event.start:%Y-%m-%d %H:%M} {event.title} (task {event.id})\n  {event.description}"
        arrivals[(event.start - MIDNIGHT) // MINUTE].append(Arrival("task", line))
    for minute in sorted({*arrivals, *mail, PLAN_AT}):
        world.now = MIDNIGHT + (minute - 1) * MINUTE
        if minute in mail:
            kind, how = mail[minute]
            name = world.gmail.deliver(LETTER, subject=f"The week ahead, {minute}", **how)
            sender = how.get("sender", world.sandbox.owner)
            arrivals[minute].append(Arrival(kind, f"id {name}, {world.now:%F %R}, from {sender}: The week ahead"))
        world.tick()
    today = [run.outcome for run in world.runs() if run.opened >= MIDNIGHT]
    assert (today.count("done"), today.count("skipped")) == (planned + 4 + 6 + 4 + 1, 30), today
    return arrivals


def tokens(body):
    return len(json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()) // BYTES_PER_TOKEN


def poll(template, found):
    """The tokens of one poll, beyond those of the work that it finds."""
    since = MIDNIGHT.isoformat()
    asking = [{"role": "user", "content": POLL.format(since=since)}]
    first = tokens(template | {"messages": asking})
    if {each.kind for each in found} in ({"task"}, {"task", "noise"}):
        return first
    inputs = {"list_events": {"start": since, "end": since, "details": True}, "search_mail": {"query": "is:unread"}}
    listings = {
        "list_events": "\n".join(each.line for each in found if each.kind == "task") or "No events.",
        "search_mail": "\n".join(each.line for each in found if each.kind != "task") or "No mail matches.",
    }
    uses = [{"type": "tool_use", "id": name, "name": name, "input": given} for name, given in inputs.items()]
    results = [{"type": "tool_result", "tool_use_id": name, "content": text} for name, text in listings.items()]
    turn = [{"role": "assistant", "content": uses}, {"role": "user", "content": results}]
    return first + tokens(template | {"messages": asking + turn})


def compare(server, planned):
    with own_world(server, MIDNIGHT - 180 * MINUTE) as world:
        arrivals, requests = record(world, planned), world.claude.requests
    sent = sum(tokens(request.body) for request in requests)
    template = next(request.body for request in requests if "Task: Draft" in request.prompt)

    def every(minutes):
        starts = range(0, DAY, minutes)
        return [[each for at in range(start, start + minutes) for each in arrivals[at]] for start in starts]

    baselines = {
        "every minute": every(1),
        "every 30 minutes, so work starts late": every(30),
        "only when something has come": [found for found in every(1) if found],
    }
    for name, polls in baselines.items():
        baseline = sent + sum(poll(template, found) for found in polls)
        saved = 1 - sent / baseline
        target = (f"{TARGET:.0%}", saved >= TARGET) if len(polls) == DAY else ("", None)
        yield planned, name, f"{len(polls):,}", f"{baseline:,}", f"{sent:,}", f"{saved:.1%}", *target


def main():
    isolate()
    with own_redis() as server:
        rows = [row for planned in (24, SLOTS) for row in compare(server, planned)]
    status = report(("Planned tasks", "The model polls", "Polls", "Its tokens", "Morrow's", "Saved", "Target"), rows)
    print(f"\nA token is {BYTES_PER_TOKEN} bytes of a request's JSON, and cached input counts in full.")
    return status


if __name__ == "__main__":
    sys.exit(main())
