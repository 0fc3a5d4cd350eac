from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from agent.core.errors import InputError
from agent.core.grant import OWNER
from agent.core.run import Run
from agent.policy.admission import Capacity, admission, runs_to_start
from agent.runs.interrupts import Ended
from agent.runs.reread import too_late
from agent.store.connection import Store
from agent.store.leases import LeaseLost, Leases
from agent.store.ledger import Ledger

START = datetime(2027, 1, 5, tzinfo=UTC)
LEASE, SLOTS = timedelta(seconds=45), 4
LANES = {"a": "task", "b": "task", "c": "task", "m": "mail", "n": "mail", "p": "plan"}
picks = st.integers(0, 50)


def new_run(name, **changes):
    run = Run(
        id=name,
        root=name,
        keys=name,
        title=name,
        trigger="calendar",
        lane=LANES[name],
        grant=OWNER,
        due=START,
        opened=START,
    )
    return run.model_copy(update=changes)


def admitted_at(now):
    return lambda run, leases: admission(run, Capacity(now, SLOTS, leases)) == "ready"


def connect(server, clock=lambda: START):
    store = Store(server.url, clock)
    leases = Leases(store, LEASE)
    return Ledger(store, leases), leases


class Runs(RuleBasedStateMachine):
    """Workers that stall, die and come back, against a plain record of what must be true."""

    def __init__(self, server):
        super().__init__()
        server.client.flushall()
        self.now = START
        self.ledger, self.leases = connect(server, lambda: self.now)
        self.outcomes, self.attempts, self.settled, self.succeeded = {}, Counter(), set(), set()
        self.granted, self.held = [], {}
        for name in LANES:
            self.open(name)

    def pick(self, number):
        return self.ledger.get(list(self.outcomes)[number % len(self.outcomes)])

    def live(self):
        return [lease for lease in self.held.values() if self.now < lease.until]

    @rule(name=st.sampled_from(list(LANES)))
    def open(self, name):
        assert self.ledger.open(new_run(name)) == (name not in self.outcomes)
        self.outcomes.setdefault(name, None)

    @rule(number=picks)
    def take(self, number):
        run = self.pick(number)
        free = run.outcome is None and run.subject not in [lease.name for lease in self.live()]
        taken = self.ledger.take_if(run.id, admitted_at(self.now))
        assert free or not taken
        assert taken or not free or self.live()
        if taken:
            self.attempts[run.id] += 1
            self.granted.append(taken[1])
            self.held[run.subject] = taken[1]

    @rule(seconds=st.sampled_from([10, 50]))
    def time_passes(self, seconds):
        self.now += timedelta(seconds=seconds)

    @precondition(lambda self: self.granted)
    @rule(number=picks, outcome=st.sampled_from([None, "done", "failed"]))
    def let_go(self, number, outcome):
        lease = self.granted[number % len(self.granted)]
        try:
            self.ledger.save(
                lease, lambda run: Ended(outcome, "x").apply(run, self.now) if outcome else run, release=True
            )
        except LeaseLost:
            assert lease not in self.live()
        else:
            assert self.held.pop(lease.name) == lease
            assert self.outcomes[lease.holder] is None
            self.outcomes[lease.holder] = outcome

    @rule(number=picks)
    def miss(self, number):
        run = self.pick(number)
        free = run.outcome is None and run.id not in [lease.holder for lease in self.live()]
        assert self.ledger.change_unleased(run, lambda each: too_late(each).apply(each, self.now)) == free
        if free:
            self.outcomes[run.id] = "missed"

    @rule(number=picks)
    def settle(self, number):
        run = self.pick(number)
        self.ledger.note(run.id, Run.settle)
        if run.outcome:
            self.settled.add(run.id)

    @rule(number=picks)
    def reopen(self, number):
        run = self.pick(number)
        successor = self.ledger.reopen(run, run.afresh(self.now))
        assert bool(successor) == (run.outcome is not None and run.id not in self.succeeded)
        if successor:
            assert (successor.id in self.outcomes, successor.keys) == (False, run.keys)
            self.succeeded.add(run.id)
            self.outcomes[successor.id] = None

    @invariant()
    def every_run_is_owed_or_has_its_one_outcome(self):
        runs = [*self.ledger.owed(), *self.ledger.ended()]
        assert len(runs) == len(self.outcomes)
        assert {run.id: (run.outcome, run.attempts) for run in runs} == {
            name: (outcome, self.attempts[name]) for name, outcome in self.outcomes.items()
        }
        ended = {name for name, outcome in self.outcomes.items() if outcome}
        assert {run.id for run in self.ledger.unsettled()} == ended - self.settled

    @invariant()
    def the_planner_and_the_inbox_keep_their_slots(self):
        busy = Counter(lease.lane for lease in self.leases.live().values())
        assert busy["task"] <= SLOTS - 2
        assert busy["task"] + busy["mail"] <= SLOTS - 1


def test_a_run_ends_once_whatever_its_workers_do(redis_server):
    seeded = settings(derandomize=True, database=None, deadline=None, max_examples=15, stateful_step_count=40)
    run_state_machine_as_test(lambda: Runs(redis_server), settings=seeded)


def test_of_many_workers_one_gets_the_lease(redis_server):
    ledger, _ = connect(redis_server)
    ledger.open(new_run("a"))
    with ThreadPoolExecutor(8) as pool:
        taken = list(pool.map(lambda _: ledger.take_if("a", admitted_at(START)), range(16)))
    assert (sum(map(bool, taken)), ledger.get("a").attempts) == (1, 1)


def test_a_damaged_run_stops_no_other_and_is_kept_aside(redis_server):
    ledger, _ = connect(redis_server)
    ledger.open(new_run("a"))
    ledger.open(new_run("b"))
    redis_server.client.set("morrow:run:a", '{"id": "a", "outcome": "do')
    assert [run.id for run in ledger.owed()] == ["b"]
    assert ledger.open(new_run("a"))
    assert redis_server.client.get("morrow:damaged:a") == '{"id": "a", "outcome": "do'


def test_retention_starts_only_after_settling(redis_server):
    ledger, _ = connect(redis_server)
    ledger.open(new_run("a", outcome="done", ended=START))
    assert redis_server.client.ttl("morrow:run:a") == -1
    ledger.note("a", Run.settle)
    assert redis_server.client.ttl("morrow:run:a") > 0


def test_a_newer_ledger_is_not_touched(redis_server):
    redis_server.client.set("morrow:format", 99)
    with pytest.raises(InputError, match="newer Morrow"):
        connect(redis_server)[0].exists()


def test_wake_admits_the_owners_work_first():
    owed = [new_run("a"), new_run("b"), new_run("c", for_owner=True, due=START + LEASE), new_run("p")]
    assert [run.id for run in runs_to_start(owed, Capacity(START + LEASE, SLOTS, {}))] == ["c", "a", "p"]
