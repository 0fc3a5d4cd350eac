"""When the supervisor runs the clone worker, and what health makes of it. A stand-in plays the process."""

import pytest

from agent.runtime.children import Child
from agent.runtime.clone_worker import TICKS_BETWEEN_PROOFS, CloneWorker


class Process:
    pid = 2**30  # no process has it

    def __init__(self, status):
        self.status = status

    def poll(self):
        return self.status

    def terminate(self):
        self.status = 0


class Supervised:
    def __init__(self, world):
        self.world, self.starts, self.is_broken, self.hangs = world, [], False, False
        world.configure(clones={"idle_seconds": 100}).boot()
        self.worker = CloneWorker(
            lambda: Child("clones", self.spawn, 30), world.services.store, world.settings, self.now
        )
        self.wait(10)

    @property
    def now(self):
        return 2**31 + self.world.now.timestamp()  # ahead of the real monotonic clock, which a new Child reads

    @property
    def is_up(self):
        return self.starts[-1].status is None

    def spawn(self):
        self.starts.append(Process(1 if self.is_broken else None))
        if self.is_up:
            self.world.queue += [("pulse", ""), ("wake", "")]
        return self.starts[-1]

    def wait(self, seconds):
        world = self.world
        for _ in range(0, seconds, 10):
            world.skip(seconds=10)
            self.worker.keep_running(self.now)
            world.stopped = set() if self.is_up and not self.hangs else {"pulse", "clone"}
            if world.services.alarms.take_due() or world.now.second == 0:
                world.queue.append(("tick", ""))
            world.drain()

    def faults(self):
        return {check.name: check.cause for check in self.world.services.new_watcher().check().faults}


@pytest.fixture
def resting(world):
    supervised = Supervised(world)
    supervised.wait(90)
    assert supervised.is_up
    supervised.wait(30)
    assert not supervised.is_up
    return supervised


def test_health_is_green_while_it_rests_and_no_pulse_is_sent(resting, world):
    resting.wait(300)
    world.handle("tick")
    assert ("pulse", "") not in world.queue
    assert (resting.faults(), len(resting.starts)) == ({}, 1)


def test_it_is_up_before_a_task_is_due_and_rests_again(resting, world):
    due = world.later(seconds=120)
    world.calendar.add("Think", due)
    resting.wait(100)
    assert not resting.is_up
    resting.wait(10)
    assert resting.is_up
    resting.wait(100)
    assert resting.is_up and world.outcomes() == ["done"]
    resting.wait(30)
    assert not resting.is_up


def test_a_message_wakes_it(resting, world):
    world.services.conversation.post("Hello")
    resting.wait(20)
    assert world.outcomes() == ["done"]


def test_it_stays_while_a_run_is_under_way(resting, world):
    world.services.conversation.post("Hello")
    resting.wait(20)
    leases = world.services.leases
    lease = world.services.store.transact(lambda transaction: leases.grant(transaction, "event:long", "task"))
    for _ in range(6):
        resting.wait(30)
        leases.renew(lease)
    assert resting.is_up


@pytest.mark.parametrize(("fault", "cause"), [("is_broken", "It exits as soon as it is started."), ("hangs", "")])
def test_one_that_cannot_start_turns_health_red(resting, world, fault, cause):
    resting.wait(200)
    setattr(resting, fault, True)
    world.services.conversation.post("Hello")
    resting.wait(300)
    assert resting.faults()["clones"] == cause
    setattr(resting, fault, False)
    resting.wait(70)
    assert (resting.faults(), world.outcomes()) == ({}, ["done"])


@pytest.mark.parametrize("awake", [0, 80])
def test_one_that_dies_and_cannot_start_again_is_not_said_to_rest(world, awake):
    supervised = Supervised(world)
    supervised.wait(10 + awake)
    supervised.is_broken, supervised.starts[-1].status = True, 1
    supervised.wait(300)
    assert supervised.faults() == {"clones": "It exits as soon as it is started."}
    supervised.is_broken = False
    supervised.wait(200)
    assert supervised.faults() == {} and not supervised.is_up


def test_one_that_dies_once_is_not_blamed_and_rests_after_all(world):
    supervised = Supervised(world)
    supervised.wait(10)
    supervised.starts[-1].status, supervised.hangs = -9, True
    supervised.wait(30)
    assert world.services.vitals.trouble("clones") is None
    supervised.hangs = False
    supervised.wait(200)
    assert supervised.faults() == {} and not supervised.is_up


def test_with_no_work_at_all_it_is_still_tried_now_and_then(resting, world):
    world.skip(minutes=TICKS_BETWEEN_PROOFS)
    resting.wait(40)
    assert len(resting.starts) == 2 and not resting.is_up
