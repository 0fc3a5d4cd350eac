import random
from datetime import timedelta

from agent.core.grant import OUTSIDER, OWNER
from agent.core.run import Run
from agent.policy.admission import Capacity, runs_to_start


def owe(world, name, lane="task", grant=OWNER, **changes):
    times = {"due": world.now, "opened": world.now}
    run = Run(id=name, root=name, keys=name, title=name, trigger="calendar", lane=lane, grant=grant, **times)
    world.services.ledger.open(run.model_copy(update=changes))


def woken(world):
    world.queue.clear()
    world.services.waker.wake()
    return [run_id for _, run_id in world.queue]


def keys_read_by_waking(world):
    before = world.redis.client.info("stats")["keyspace_hits"]
    assert woken(world)
    return world.redis.client.info("stats")["keyspace_hits"] - before


def test_waking_reads_no_more_of_a_long_backlog_than_of_a_short_one(world):
    read = []
    for numbers in (range(40), range(40, 200)):
        for number in numbers:
            owe(world, f"task-{number}")
            owe(world, f"mail-{number}", "mail")
        read.append(keys_read_by_waking(world))
    assert read[0] == read[1]


def test_waking_chooses_as_if_it_had_read_the_whole_backlog(world):
    chance, services = random.Random(0), world.services
    for number in range(120):
        owe(
            world,
            f"run-{number}",
            chance.choice(["task"] * 6 + ["mail"] * 3 + ["plan", "command", "control"]),
            chance.choice([OWNER, OUTSIDER]),
            due=world.now - timedelta(seconds=chance.randrange(10**6)),
            for_owner=chance.random() < 0.2,
            not_before=world.later(hours=1) if chance.random() < 0.4 else None,
            event_id=str(chance.randrange(80)),
        )
    running, ended = [], 0
    while (chosen := woken(world)) or running:
        everything = services.ledger.owed()
        assert chosen == [run.id for run in runs_to_start(everything, Capacity(world.now, 4, services.leases.live()))]
        running += [services.ledger.take_if(run_id, lambda run, leases: True)[1] for run_id in chosen]
        services.ledger.save(running.pop(0), lambda run: run.finish("", world.now), release=True)
        ended += 1
    assert ended > 50
    assert all(run.not_before for run in services.ledger.owed())


def test_the_senses_do_not_read_again_the_mail_that_is_waiting(world):
    world.boot()
    world.stopped = {"clone"}
    read = []
    for _ in range(2):
        for number in range(10):
            world.gmail.deliver("What is two and two?", subject=f"Question {number}")
        world.tick()
        before = world.redis.client.info("stats")["keyspace_hits"]
        for sense in ("calendar", "inbox", "chain", "phone"):
            world.services.steps[sense].run()
        read.append(world.redis.client.info("stats")["keyspace_hits"] - before)
    assert len(world.services.ledger.owed("mail")) == 20
    assert read[0] == read[1]


def test_the_watcher_reads_no_more_of_a_long_backlog_and_still_sees_it_stall(world):
    watcher, read = world.services.new_watcher(), []
    world.stopped = {"clone"}
    world.tick()
    watcher.check()
    for numbers in (range(40), range(40, 200)):
        for number in numbers:
            due, cools = world.later(seconds=number - 500), world.later(hours=1) if number < 20 else None
            owe(world, f"mail-{number}", "mail", due=due, not_before=cools)
        before = world.redis.client.info("stats")["total_net_output_bytes"]
        watcher.check()
        read.append(world.redis.client.info("stats")["total_net_output_bytes"] - before)
    assert read[1] < 1.5 * read[0]
    world.tick(4)
    assert [check.name for check in watcher.check().faults] == ["runs"]
