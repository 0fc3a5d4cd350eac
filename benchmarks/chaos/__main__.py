import argparse
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from benchmarks.chaos.faults import FAULTS, FULL_DISK
from benchmarks.chaos.jobs import Jobs
from benchmarks.rig import isolate
from tests.support.stack import Stack

_STEPS = (
    "claude.messages",
    "gmail.drafts.create",
    "gmail.drafts.send",
    "calendar.events.insert",
    "calendar.events.patch",
)
_GIVE_UP_SECONDS = 60
_ROOMY = {"mail": {"daily_cap": 100_000}, "budget": {"daily_usd": 10_000, "monthly_usd": 10_000}}


class SecondInstance(Stack):
    """Another beat and another pair of workers, on the first one's Redis."""

    def __init__(self, first, folder):
        super().__init__(folder / "second", first.sandbox, first.settings.redis_url, started=False, **_ROOMY)
        self.home = first.home

    @property
    def environment(self):
        own = {"MORROW_REDIS__URL": self.settings.redis_url, "MORROW_WEB__PORT": str(self.settings.web.port)}
        return super().environment | own


def one_round(number, fault, stacks, jobs, chance):
    """Seconds from the fault's end until every piece of work has moved again."""
    sandbox, struck = stacks[0].sandbox, threading.Event()
    with ExitStack() as trouble:

        def strike():
            trouble.enter_context(FAULTS[fault](stacks))
            struck.set()

        chance.choice((sandbox.before, sandbox.after))(chance.choice(_STEPS), strike)
        names = jobs.add(number)
        assert struck.wait(_GIVE_UP_SECONDS), f"the work never reached its step:\n{stacks[0].output[-3000:]}"
    over = time.monotonic()
    time.sleep(0.3)  # a call that was under way as the fault ended is not yet recovery
    stalled = jobs.unfinished(names)
    slowest = 0
    while time.monotonic() < over + _GIVE_UP_SECONDS and (stalled or not all(map(jobs.is_finished, names))):
        if stalled:
            slowest = time.monotonic() - over
            stalled = {name: seen for name, seen in stalled.items() if jobs.progress(name) == seen}
        time.sleep(0.05)
    return slowest


def campaign(folder, kinds, count, seed):
    chance, recoveries, began = random.Random(seed), defaultdict(list), time.monotonic()
    order = [kind for _ in range(count) for kind in chance.sample(kinds, len(kinds))][:count]
    with tempfile.TemporaryDirectory() as elsewhere, Stack(folder / "home", **_ROOMY) as first:
        jobs, stacks = Jobs(first), [first]
        second = SecondInstance(first, Path(elsewhere))
        try:
            for number, fault in enumerate(order):
                if number == count * 3 // 4:
                    stacks.append(second.start())
                recoveries[fault].append(one_round(number, fault, stacks, jobs, chance))
                print(f"{number + 1} {fault}: {recoveries[fault][-1]:.1f} s", file=sys.stderr, flush=True)
            time.sleep(2 * first.settings.loop.lease_seconds)  # a repeat gets its chance
            outcomes = first.outcomes()
        finally:
            second.kill()
        target = first.settings.loop.lease_seconds + 2 * first.settings.loop.tick_seconds
        effects = [times for name in jobs.names() for times in jobs.effects(name)]
        first.output_file.write_text("")
    lost = effects.count(0) + sum(outcome != "done" for outcome in outcomes)
    repeated = sum(times - 1 for times in effects if times) + max(0, len(outcomes) - len(jobs.names()))
    slowest = max(max(times) for times in recoveries.values())
    for fault, times in sorted(recoveries.items()):
        print(f"{fault}: {len(times)} times, moving again after {max(times):.1f} s at worst")
    print(f"{count} faults, seed {seed}, {(time.monotonic() - began) / 60:.1f} minutes, {len(outcomes)} runs")
    print(f"lost: {lost}\nrepeated: {repeated}\nslowest recovery: {slowest:.1f} s (at most {target:g})")
    return not lost and not repeated and slowest <= target


def main():
    parser = argparse.ArgumentParser(description="Kill, freeze and starve a real Morrow, and count the damage.")
    parser.add_argument("--faults", type=int, default=208, help="how many strike; 208 by default")
    parser.add_argument("--seed", type=int, default=1, help="chooses their order and their steps; 1 by default")
    parser.add_argument("--only", default="", help="only the faults whose name holds this")
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    isolate()
    namespace = ["unshare", "--map-root-user", "--mount"]
    if not options.in_namespace and subprocess.run(["env", *namespace, "true"], capture_output=True).returncode == 0:
        os.execvp("unshare", [*namespace, sys.executable, "-m", "benchmarks.chaos", "--in-namespace", *sys.argv[1:]])
    kinds = [kind for kind in FAULTS if options.only in kind]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as mounted:
        if options.in_namespace:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "none", folder], check=True)
            mounted.callback(subprocess.run, ["umount", "--lazy", folder])
        elif FULL_DISK in kinds:
            print("No mount namespace can be made here, so a full disk is NOT tried.")
            kinds.remove(FULL_DISK)
        passed = campaign(Path(folder), kinds, options.faults, options.seed)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
