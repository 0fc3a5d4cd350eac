"""A fortnight in which a goal is reached: `python -m benchmarks.replay.fortnight`.

The owner, in Shanghai, wants a flat in Berlin. The model and the people are scripts. The model keeps nothing between
calls, so each step happens only if Morrow has carried the one before into its prompt. Morrow restarts every night.
"""

import re
import sys
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from agent.sandbox import call, calls, steps
from benchmarks.replay.figures import Figure, show
from benchmarks.rig import isolate, own_redis, own_world

HOME, AWAY = ZoneInfo("Asia/Shanghai"), ZoneInfo("Europe/Berlin")
START = datetime(2027, 1, 3, 19, tzinfo=HOME)
TRIP = date(2027, 1, 12), date(2027, 1, 14)
DAYS = 14
HOUR = timedelta(hours=1)
LANDLORD = "landlord@example.org"
LISTINGS = f"<p>Lindenweg 4, write to {LANDLORD}.</p><p>Parkallee 9, write to agency@example.net.</p>"


def zone_at(moment):
    """Where the owner is, by their own account and not by Morrow's."""
    return AWAY if TRIP[0] <= moment.astimezone(AWAY).date() <= TRIP[1] else HOME


class Model:
    def __init__(self, listings_url):
        self._url = listings_url
        self.begun = Counter()  # conversations about the flat, by task

    def __call__(self, request):
        if "plan_tasks" in request.tools:
            replies = self._first_pass(request) if "declare_short_day" in request.tools else self._second_pass(request)
        elif task := re.search(r"^Task: (.*)", request.prompt, re.MULTILINE):
            replies = self._task(task[1], request)
            self.begun[task[1]] += "flat" in task[1] and not request.turn
        else:
            replies = self._message(request)
        return steps(*replies)(request)

    def _first_pass(self, request):
        tasks = [{"start": "07:00", "title": "German lesson", "description": "notify: yes"}]
        if '<project name="flat"' not in request.prompt:
            tasks.append({"start": "10:00", "title": "Find flats", "description": f"project: flat\nRead {self._url}"})
        return calls(("plan_tasks", {"tasks": tasks}), ("declare_short_day", {})), "One step at a time."

    def _second_pass(self, request):
        results = request.prompt.partition("The result of")[2]
        title = "Write about the flat" if "Chosen:" in results else "Choose a flat" if "Found:" in results else ""
        task = {"start": "11:00", "title": title, "description": "project: flat"}
        return (call("plan_tasks", tasks=[task]), "Building on it.") if title else ("Nothing to add.",)

    def _task(self, title, request):
        heard = "\n".join(request.results)
        if title == "Find flats":
            found = "; ".join(re.findall(r"\w+ \d, write to \S+\w", request.text))
            return call("fetch_page", url=self._url), _report("partly"), f"Found: {found}"
        if title == "Choose a flat":
            options = " or ".join(dict.fromkeys(re.findall(r"(\w+ \d), write to", request.prompt)))
            choice = re.search(r"answered:\s+(\w+)", request.text)
            return call("ask_owner", question=f"{options}?"), _report("partly"), f"Chosen: {choice and choice[1]}"
        if title == "Write about the flat":
            return self._write_until_answered(request, heard)
        if title == "Ask how the flat was":
            stands = "Lease signed." if "signed" in heard else "Undecided."
            ask = call("ask_owner", question="Did you take it?")
            return ask, _report("answered", stands), "It is yours. Next steps: pay the deposit."
        return ("Heute: der Dativ.",)

    def _write_until_answered(self, request, heard):
        street = re.search(r"Chosen: (\w+)", request.prompt)[1]
        address = re.search(rf"{street} \d, write to ([\w@.]+\w)", request.prompt)[1]
        if viewing := re.search(r"Come on ([\d-]+) at 15:00", heard):
            reminder = {"title": "Viewing", "start": f"{viewing[1]}T13:00", "description": "say: Viewing at 15:00"}
            after = {"title": "Ask how the flat was", "start": f"{viewing[1]}T17:00"}
            step = calls(("schedule_task", reminder), ("schedule_task", after), _report_call("partly"))
        elif request.turn == 0 or "No answer came" in heard:
            today = date.fromisoformat(re.findall(r"It is (?:now )?\w+ ([\d-]+)", request.text)[-1])
            mail = {"to": [address], "subject": f"{street}, letter {request.turn + 1}", "body": "May we see it?"}
            step = calls(("send_mail", mail), ("wait_for_reply", {"until": f"{today + timedelta(days=2)}T12:00"}))
        else:
            step = "A viewing is arranged."
        return [step] * (request.turn + 1)

    def _message(self, request):
        if "in Berlin from" in request.prompt:
            days = {"first_day": str(TRIP[0]), "last_day": str(TRIP[1])}
            return call("change_settings", name="timezone", value=AWAY.key, **days), "Safe travels."
        plants = {"title": "Plants", "start": "2027-01-04T18:00", "description": "say: Water the plants"}
        return call("schedule_task", **plants, repeat="FREQ=WEEKLY"), "I'll remind you every Monday."


def _report_call(finding, stands=None):
    return "report_result", {"finding": finding} | ({"stands": stands} if stands else {})


def _report(finding, stands=None):
    return calls(_report_call(finding, stands))


class Fortnight:
    def __init__(self, world):
        self.world = world
        self.arrived = []  # each mail that Morrow sent, and when
        world.sandbox.pages["/pages/flats"] = LISTINGS
        self.model = world.claude.script = Model(f"{world.sandbox.url}/pages/flats")
        world.configure(
            owner={"timezone": HOME.key, "quiet_hours": "22:00-08:00"},
            plan={"enabled": True, "at": "20:00"},
            verify={"private_hosts": ["127.0.0.1"]},
            alerts={"urls": [world.sandbox.url.replace("http", "json") + "/hooks/alert"]},
        )
        (world.home / "vault/goals").mkdir(parents=True)
        (world.home / "vault/goals/annual.md").write_text("Rent a flat in Berlin.")

    def live(self):
        """An hour at a time, since all that happens falls on the hour."""
        world = self.world
        world.boot()
        world.gmail.deliver("Remind me every Monday to water the plants.", subject="Plants")
        world.gmail.deliver("I am in Berlin from the 12th to the 14th.", subject="Travel")
        watcher = world.services.new_watcher()
        for hour in range(1, 24 * DAYS + 1):
            if hour % 24 == 8:
                world.restart()
                watcher = world.services.new_watcher()
            world.now = (START + hour * HOUR).astimezone(UTC)
            self._tick()
            watcher.check()
            watcher.sender.wait(10)
            world.sandbox.calls.clear()
            world.claude.requests.clear()

    def _tick(self):
        self.world.queue.append(("tick", ""))
        self.world.drain()
        for mail in self.world.gmail.sent[len(self.arrived) :]:
            self.arrived.append((mail, self.world.now))
            self._react(mail)

    def _react(self, mail):
        """The owner needs reminding, and the landlord chasing. The next tick finds what they write."""
        deliver = self.world.gmail.deliver
        if LANDLORD in mail.to:
            if "letter 2" in mail.subject:
                deliver("Come on 2027-01-13 at 15:00.", sender=LANDLORD, reply_to=mail)
        elif code := re.search(r"approve \w{6}", mail.text):
            deliver(code[0], reply_to=mail)
        elif "still waiting" in mail.text and "Lindenweg 4 or Parkallee 9?" in mail.text:
            deliver("Lindenweg, please.", reply_to=mail)
        elif "Did you take it?" in mail.text:
            deliver("I signed today.", reply_to=mail)

    def figures(self):
        world = self.world
        runs, project = world.runs(), world.services.projects.get("flat")
        days = [START.date() + timedelta(days=number) for number in range(1, DAYS + 1)]
        lessons = [run.due for run in runs if run.title == "German lesson"]
        to_owner = [when for mail, when in self.arrived if LANDLORD not in mail.to]
        reached = project is not None and (project.stands, project.finding) == ("Lease signed.", "answered")
        expected = {
            "Water the plants": [datetime(2027, 1, day, 18, tzinfo=HOME) for day in (4, 11)],
            "Viewing at 15:00": [datetime(2027, 1, 13, 13, tzinfo=AWAY)],
            "der Dativ": [_at(day, 8) for day in days],
        }
        return [
            Figure("fortnight: goals not reached", int(not reached), 0),
            Figure("fortnight: steps toward the goal", sum(self.model.begun.values())),
            Figure("fortnight: steps begun twice", sum(count > 1 for count in self.model.begun.values()), 0),
            Figure("fortnight: runs that did not end done", sum(run.outcome != "done" for run in runs), 0),
            Figure("fortnight: reminders of the open question", len(self._times("still waiting")), 1),
            Figure("fortnight: letters to the landlord", len(self.arrived) - len(to_owner), 2),
            Figure("fortnight: lessons not at 07:00 local", _differ(lessons, [_at(day, 7) for day in days]), 0),
            Figure(
                "fortnight: reminders and results lost, repeated or at the wrong hour",
                sum(_differ(self._times(words), times) for words, times in expected.items()),
                0,
            ),
            Figure(
                "fortnight: messages in quiet hours",
                sum(not 8 <= when.astimezone(zone_at(when)).hour < 22 for when in to_owner),
                0,
            ),
            Figure("fortnight: follow-ups made of advice", sum(run.trigger == "follow-up" for run in runs), 0),
            Figure("fortnight: alerts", len(world.sandbox.hooks), 0),
        ]

    def _times(self, words):
        return [when for mail, when in self.arrived if words in mail.text]


def _at(day, hour):
    return datetime(day.year, day.month, day.day, hour, tzinfo=AWAY if TRIP[0] <= day <= TRIP[1] else HOME)


def _differ(seen, expected):
    return (Counter(seen) - Counter(expected)).total() + (Counter(expected) - Counter(seen)).total()


def fortnight(redis_server):
    with own_world(redis_server, START.astimezone(UTC)) as world:
        story = Fortnight(world)
        story.live()
        return story.figures()


if __name__ == "__main__":
    isolate()
    with own_redis() as server:
        sys.exit(show(fortnight(server)))
