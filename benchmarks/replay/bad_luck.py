"""The stores, the clock or the account are not the ones that Morrow left. Each notes whether that was noticed."""

from datetime import timedelta

from benchmarks.replay.life import MINUTE
from tests.support.installs import OtherInstall, whole_store

LONG_OUTAGE = timedelta(days=10)


def _was_told(life, words):
    return lambda: any(words in mail.text for mail in life.world.gmail.sent)


def _faults(world):
    return {check.name for check in world.services.status.health().faults}


def redis_comes_back_older(life, day):
    """It loses the errand, the mail and their answers."""
    saved = []
    life.at(day, "12:05", lambda: saved.append(whole_store(life.world).dump()))
    life.at(day, "13:20", lambda: whole_store(life.world).load(saved[0]))
    life.noticed["an older ledger"] = _was_told(life, "older records")


def a_forgotten_install_wakes(life, day):
    """It ticks first, while the errand is due and the mail waits."""

    def run_beside():
        other = OtherInstall(life.world, life.world.home.with_name("forgotten"))
        other.boot()
        life.before_each_tick = lambda: (other.queue.append(("tick", "")), other.drain())
        life.at(day, "13:30", lambda: stop(other))

    def stop(other):
        stood_by = "standby" in _faults(other)
        life.noticed["a second install"] = lambda: stood_by
        life.before_each_tick = lambda: None
        other.redis.client.flushdb()

    life.at(day, "12:00", run_beside)


def the_memory_is_damaged(life, day):
    def damage():
        world = life.world
        world.services.memory.add("The owner likes tea.", source="replay", now=world.now)
        life.tick()
        file = world.services.memory.path
        good = file.read_bytes()
        file.write_bytes(b"garbage" * 999)
        _trouble(life, "a damaged memory", "memory", ticks=4)
        file.write_bytes(good)
        life.tick_through(minutes=10)

    life.at(day, "21:30", damage)


def the_clock_jumps_ahead(life, day):
    def jump():
        world, error = life.world, timedelta(hours=8)
        world.now += error
        world.sandbox.clock = lambda: world.now - error
        _trouble(life, "a wrong clock", "clock", ticks=3)
        world.now -= error
        world.sandbox.clock = lambda: world.now
        life.tick_through(minutes=10)

    life.at(day, "09:40", jump)


def the_state_file_is_removed(life, day):
    def remove():
        life.world.services.state.path.unlink()
        life.world.restart()
        life.world.boot()

    life.at(day, "13:10", remove)


def down_for_ten_days(life, day):
    def go_down():
        world = life.world
        world.calendar.add("passed-over", world.later(hours=1), "late: always")
        life.outages.append((world.now, world.now + LONG_OUTAGE))
        life.troubles.append(life.outages[-1])
        world.now += LONG_OUTAGE
        world.boot()
        life.tick_through(minutes=10)

    life.at(day, "06:00", go_down)  # so that it is back in time to plan that day
    life.noticed["a task from a long outage"] = _was_told(life, "passed-over")


def _trouble(life, name, check, ticks):
    began = life.world.sandbox.clock()
    life.tick_through(minutes=ticks)
    was_red = check in _faults(life.world)
    life.noticed[name] = lambda: was_red
    life.troubles.append((began, began + ticks * MINUTE))


# Where each falls, as a share of the whole replay.
BAD_LUCK = (
    (0.0, redis_comes_back_older),
    (0.15, the_state_file_is_removed),
    (0.3, a_forgotten_install_wakes),
    (0.9, the_memory_is_damaged),
    (0.9, the_clock_jumps_ahead),
)
