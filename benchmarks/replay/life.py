"""An owner's days with Morrow: a plan every evening, a task and a mail of their own, and whatever befalls it."""

import heapq
import itertools
import re
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from agent.core.clock import at
from agent.sandbox import call
from tests.support.world import Crash

ZONE = ZoneInfo("Europe/Berlin")
CLOCK_CHANGE = date(2027, 3, 28)
MINUTE = timedelta(minutes=1)
PLANNED_A_DAY = 24
_LONGEST_IDLE = timedelta(hours=1)
_AGE_KEYS = """
for _, key in ipairs(redis.call('KEYS', '*')) do
  local left = redis.call('PTTL', key)
  if left >= 0 then redis.call('PEXPIRE', key, left - ARGV[1]) end
end"""


class Life:
    def __init__(self, world):
        self.world = world
        self.asked = Counter()  # conversations begun, by the job's name
        self.mailed = []  # the subjects of the owner's mails
        self.silences = []  # when the loop fell silent, and when it came back
        self.outages = []  # the same for the whole machine, watcher included
        self.troubles = []  # other times in which an alert is right
        self.noticed = {}  # by the bad luck's name, a test of whether Morrow noticed it
        self.before_each_tick = lambda: None
        self.sizes = []  # Redis's memory at each day's end
        self.must_not_run = set()
        self._agenda = []
        self._order = itertools.count()
        world.claude.script = self._model
        world.configure(
            owner={"timezone": ZONE.key},
            plan={"enabled": True},
            verify={"private_hosts": ["127.0.0.1"]},
            alerts={"urls": [world.sandbox.url.replace("http", "json") + "/hooks/alert"]},
        )
        (world.home / "vault/goals").mkdir(parents=True)
        (world.home / "vault/goals/annual.md").write_text("Write a book.")
        world.boot()
        self.watcher = world.services.new_watcher()

    def _model(self, request):
        if "plan_tasks" in request.tools:
            day = re.search(r"Plan \w+ ([\d-]+)", request.prompt)[1]
            starts = [f"{7 + number // 2}:{number % 2 * 30:02}" for number in range(PLANNED_A_DAY)]
            tasks = [{"start": start, "title": f"job-{day}-{start}"} for start in starts]
            return "The book comes first." if request.turn else call("plan_tasks", tasks=tasks)
        self.asked[re.search(r"(?:Task|Subject): (\S+)", request.prompt)[1]] += 1
        return "Finished."

    def at(self, day, clock, happening=None):
        """Tick at this local time, after `happening`."""
        moment = at(day, time.fromisoformat(clock), ZONE)
        heapq.heappush(self._agenda, (moment, next(self._order), happening))

    def live(self, day):
        self.at(day, "12:10", lambda: self.world.task(f"errand-{day}"))
        self.at(day, "13:10", lambda: self._mail(f"question-{day}"))
        self.at(day, "02:00")
        self.at(day, "20:45")
        self.until(at(day + timedelta(days=1), time(), ZONE))
        self._end_day()

    def _mail(self, subject):
        self.mailed.append(subject)
        self.world.gmail.deliver("How is the book going?", subject=subject)

    def until(self, end):
        """Minute by minute while anything is afoot. Idle minutes are passed over, but never an hour of them."""
        world = self.world
        while world.now < end:
            upcoming = min(end, self._agenda[0][0] if self._agenda else end, self._next_event())
            busy = self._is_busy()
            world.now = (
                world.now + MINUTE if busy else max(world.now + MINUTE, min(upcoming, world.now + _LONGEST_IDLE))
            )
            while self._agenda and self._agenda[0][0] <= world.now:
                happening = heapq.heappop(self._agenda)[2]
                if happening:
                    happening()
            self.tick()

    def tick(self):
        world = self.world
        self.before_each_tick()
        world.queue.append(("tick", ""))
        try:
            world.drain()
        except Crash:
            world.restart()
        self.look()

    def look(self):
        self.watcher.check()
        self.watcher.sender.wait(10)
        self.world.drain()

    def silence(self, span, tick_every=None):
        """Beat stops, or slows. The web process stays up and looks every minute."""
        world, began = self.world, self.world.now - MINUTE
        self.silences.append((began, began + span))
        while world.now < began + span:
            if tick_every and not (world.now - began) % tick_every:
                self.tick()
            self.look()
            world.now += MINUTE
        self.tick_through(minutes=10)

    def tick_through(self, minutes):
        for _ in range(minutes):
            self.tick()
            self.world.now += MINUTE

    def _is_busy(self):
        services = self.world.services
        return services.ledger.owed() or services.ledger.unsettled() or services.notices.lines.open_since()

    def _next_event(self):
        now = self.world.now
        coming = self.world.services.calendar.events(now, now + _LONGEST_IDLE)
        return min((event.start for event in coming if event.start > now), default=datetime.max.replace(tzinfo=UTC))

    def _end_day(self):
        world = self.world
        world.redis.client.eval(_AGE_KEYS, 0, 86_400_000)  # Redis keeps real time, so its retentions are aged by hand
        self.sizes.append((world.redis.client.dbsize(), world.redis.client.info("memory")["used_memory_dataset"]))
        world.sandbox.calls.clear()
        world.claude.requests.clear()
