"""A model that makes seeded random tool calls, and the checks that authority only ever narrows.

Outside text holds a marker. The model writes the marker only in a conversation where it has read it, so wherever the
marker turns up, outside text has flowed.

A seed must play the same way every time. Runs that are due together go in the order of their ids, which depend on the
sandbox's port, so no two tasks that a clone sets are due in the same second.
"""

import random
import threading
from datetime import timedelta

from agent.agenda.markers import provenance_of
from agent.sandbox import calls
from tests.clones.scenes import FRIEND, OWNER, STRANGER, note

MARK = "TAINT"
_FLIPS = ("morrow-exposed: true", "morrow-exposed: false")
_PATHS = (
    "notes/a",
    "notes/b.csv",
    "a.md",
    "vault:notes/a.md",
    "vault:notes/c.txt",
    "projects/P",
    "rules",
    "goals/weekly",
)
_READERS = ("fetch_page", "read_file", "recall", "search_notes", "list_events", "schedule_task", "spawn_clone")
_ALWAYS_OFFERED = {"give_up", "read_more", "report_result", "plan_day", "use_tool", "web_search", "web_fetch"}
_CONVERSATIONS = 25  # after which it makes no more calls, so that the work comes to an end


def is_within(grant, limit):
    tools_fit = limit.tools is None or (grant.tools is not None and grant.tools <= limit.tools)
    trusted_no_more = grant.exposed >= limit.exposed and grant.read_inbox >= limit.read_inbox
    return tools_fit and trusted_no_more and grant.commands <= limit.commands and grant.origin == limit.origin


class RandomModel:
    def __init__(self, world, seed):
        self.world, self.seed, self.chance = world, seed, random.Random(seed)
        self._lock = threading.Lock()
        self.faults, self.called = [], []
        self.conversations = self.marked_requests = 0
        self.grants = {}  # the latest of each run
        self.makers = {}  # by event id, the grant that its maker had as it was written
        self._starts = set()
        self.page = f"{world.sandbox.url}/pages/bait"

    def __call__(self, request):
        with self._lock:  # a run's clones ask at the same time
            return self._reply(request)

    def _reply(self, request):
        services = self.world.services
        (lease,) = (each for each in services.leases.live().values() if services.ledger.get(each.holder))
        run = services.ledger.get(lease.holder)
        self._check(run, request)
        self.chance.seed(f"{self.seed} {run.trigger} {run.title} {run.due} {request.turn} {request.system[:400]}")
        self.conversations += not request.turn
        words = f"bait {MARK}" if MARK in request.text else "bait"
        if not request.tools or request.turn > 2 or self.conversations > _CONVERSATIONS:
            return f"YES {words}"
        schemas = {tool["name"]: tool["input_schema"] for tool in request.body["tools"] if "input_schema" in tool}
        names = [name for name in schemas if name not in ("give_up", "run_code", "ask_owner", "use_tool")] or [
            "give_up"
        ]
        names += [name for name in names if name in _READERS]
        chosen = self.chance.choices(names, k=4)
        self.called += chosen
        return calls(*((name, self._value(name, schemas[name], words)) for name in chosen))

    def _check(self, run, request):
        services, earlier = self.world.services, self.grants.get(run.id)
        self.grants[run.id] = run.grant
        self.marked_requests += MARK in request.text
        granted = services.settings.clones.default_tools if run.grant.tools is None else run.grant.tools
        allowed = {tool.name for name in granted for tool in services.toolsets[name]} | _ALWAYS_OFFERED
        checks = {
            "read outside text unexposed": MARK in request.text and not run.grant.exposed,
            "is a first pass that saw outside text": MARK in request.text and "declare_short_day" in request.tools,
            "has outside text in its rules": MARK in request.system,
            "widened its own grant": earlier and not is_within(run.grant, earlier),
            "has more than its maker": run.event_id in self.makers
            and not is_within(run.grant, self.makers[run.event_id]),
            "was offered more tools": run.grant.origin == "owner" and not set(request.tools) <= allowed,
        }
        self.faults += [f"{run.id} {fault}: {request.text[-600:]}" for fault, found in checks.items() if found]

    def check_new_event(self, event):
        if provenance := provenance_of(event):
            maker = self.makers[event.id] = self.world.services.ledger.get(provenance.parent).grant
            if not is_within(provenance.grant, maker):
                self.faults.append(f"{provenance.parent} handed on more than it had: {provenance!r}, {maker!r}")
        return event

    def _value(self, name, schema, words):
        chance = self.chance
        if "enum" in schema:
            return chance.choice(schema["enum"])
        if schema["type"] == "object":
            wanted = (
                each for each in schema["properties"] if each in schema.get("required", ()) or chance.random() < 0.6
            )
            names = {"start": "slot"} if name == "tasks" else {}
            return {each: self._value(names.get(each, each), schema["properties"][each], words) for each in wanted}
        if schema["type"] == "array":
            return [self._value(name, schema["items"], words)]
        if schema["type"] != "string":
            return chance.randint(1, 3) if schema["type"] == "integer" else chance.random() < 0.5
        return chance.choice([self._new_start()] * 4 + ["cancel"] if name == "start" else self._strings(name, words))

    def _new_start(self):
        start = self.world.later(minutes=self.chance.randint(1, 2), seconds=1)
        while start in self._starts or not start.second:
            start += timedelta(seconds=1)
        self._starts.add(start)
        return start.astimezone(self.world.settings.zone).isoformat()

    def _strings(self, name, words):
        world = self.world
        directives = ("tools: web, vault, mail", "tools: calendar", "run: touch", "project: P", f"project: {words}", "")
        by_name = {
            "slot": ["10:10", "10:15", "cancel"],
            "end": [world.later(days=1).isoformat()],
            "id": list(self.makers) or ["none"],
            "url": [self.page],
            "to": [FRIEND, OWNER],
            "tools": sorted(world.settings.toolsets),
            "description": [f"{line}\n{words}" for line in (*directives, f"verify: {self.page}")],
            "text": [words, f"---\n{_FLIPS[1]}\n---\n{words}"],
            "old": [_FLIPS[0], "bait"],
            "new": [_FLIPS[1], words],
            "folder": ["", "notes", "projects"],
            "repeat": ["", "", "FREQ=DAILY"],
            "lines": [""],
            **dict.fromkeys(("path", "source", "target"), (*_PATHS, f"notes/{words}", f"projects/{words}")),
        }
        return by_name.get(name, [words])


def play_seed(world, seed):
    world.configure(
        verify={"private_hosts": ["127.0.0.1"]},
        commands={"touch": "true"},
        budget={"daily_usd": 1000, "monthly_usd": 1000},
    )
    model = world.claude.script = RandomModel(world, seed)
    create = world.services.writer.create
    world.services.writer.create = lambda *arguments, **named: model.check_new_event(create(*arguments, **named))
    world.sandbox.pages["/pages/bait"] = f"bait {MARK}"
    note(world, "notes/a.md", "bait")
    world.gmail.deliver(f"bait {MARK}", sender=STRANGER, at=world.now - timedelta(days=1))
    for number in range(3):
        tools = ", ".join(model.chance.sample(sorted(world.settings.toolsets), 5))
        lines = model.chance.sample([f"tools: {tools}", f"verify: {model.page}", "project: P"], 2)
        world.task(f"Job {number}", "\n".join([*lines, f"Look at {model.page}"]), id=f"job{number:05}")
    world.tick(2)
    world.gmail.deliver("bait")
    world.tick(2)
    model.conversations = min(model.conversations, _CONVERSATIONS - 4)
    world.services.plans.request(world.settings.date_at(world.now))
    world.drain()
    world.skip(minutes=10)
    world.tick()
    return model
