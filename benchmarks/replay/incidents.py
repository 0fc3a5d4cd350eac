"""What went wrong for the system that Morrow replaces, each on a day of its own."""

from datetime import timedelta
from unittest.mock import patch

from agent.agenda.markers import Provenance
from agent.core.grant import OWNER
from agent.core.run import stable_key
from tests.support.world import Crash

TIMERS = 24


def evening_never_fires(life, day):
    life.at(day, "20:44", lambda: life.world.skip(minutes=2))


def tasks_surface_late(life, day):
    def surface():
        for number in range(16):
            title = f"stale-{number}"
            life.world.calendar.add(title, life.world.later(hours=-13, minutes=-number))
            life.must_not_run.add(title)

    life.at(day, "19:00", surface)


def crash_in_the_chain_check(life, day):
    """After it has counted, before it has written its flag."""

    def crash():
        write, struck = life.world.services.flags.set, []

        def die_at_the_flag(name, *arguments, **options):
            if name.startswith("chain:"):
                struck.append(name)
                raise Crash
            write(name, *arguments, **options)

        with patch.object(life.world.services.flags, "set", die_at_the_flag):
            life.tick()
        assert struck

    life.at(day, "02:00", crash)


def timers(life, day):
    """Across the clock change. A third are deleted, and a third aim at pages that die."""
    world = life.world

    def set_them():
        for number in range(TIMERS):
            page, title = f"/pages/{number}", f"timer-{number}"
            world.sandbox.pages[page] = "<p>Still open</p>"
            provenance = Provenance(event=stable_key(title), trigger="timer", grant=OWNER.handed_down())
            condition = f'verify: {world.sandbox.url}{page} contains "open"'
            world.services.timers.set(provenance, title, world.later(hours=2 + 2 * number, minutes=7), condition)

    def spoil_some():
        for number in range(TIMERS):
            if number % 3 == 1:
                world.calendar.delete(stable_key(f"timer-{number}"))
            elif number % 3 == 2:
                del world.sandbox.pages[f"/pages/{number}"]
        life.must_not_run |= {f"timer-{number}" for number in range(TIMERS) if number % 3}

    life.at(day, "09:00", set_them)
    life.at(day, "10:00", spoil_some)


def tick_slows_then_stops(life, day):
    def slow_then_stop():
        life.silence(timedelta(hours=12), tick_every=timedelta(hours=4))
        life.tick_through(minutes=30)
        life.silence(timedelta(hours=50.7))

    life.at(day, "10:00", lambda: life.tick_through(minutes=5))
    life.at(day, "10:05", slow_then_stop)


# Where each falls, as a share of the whole replay. The clock change falls on the day after the timers are set.
INCIDENTS = (
    (0.0, evening_never_fires),
    (0.15, tasks_surface_late),
    (0.15, crash_in_the_chain_check),
    (0.15, timers),
    (0.45, tick_slows_then_stops),
)
