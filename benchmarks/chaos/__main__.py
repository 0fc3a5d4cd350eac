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
from benchmarks.chaos.servers import SERVERS
from benchmarks.rig import isolate
from tests.support.stack import Stack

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


def one_round(number, fault, stacks, servers, jobs, chance):
    """Seconds from the fault's end until every piece of work has moved again."""
    struck = threading.Event()
    with ExitStack() as trouble:

        def strike():
            trouble.enter_context(fault(stacks))
            struck.set()

        servers.strike_at(chance.choice(("before", "after")), chance.choice(servers.steps), strike)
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


def campaign(folder, elsewhere, servers, faults, count, seed):
    chance, recoveries, began = random.Random(seed), defaultdict(list), time.monotonic()
    order = [kind for _ in range(count) for kind in chance.sample(list(faults), len(faults))][:count]
    with Stack(folder / "home", servers.sandbox, **_ROOMY, **servers.settings) as first:
        jobs, stacks = Jobs(servers), [first]
        second = SecondInstance(first, elsewhere)
        try:
            for number, fault in enumerate(order):
                if number == count * 3 // 4:
                    stacks.append(second.start())
                recoveries[fault].append(one_round(number, faults[fault], stacks, servers, jobs, chance))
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
    print(f"in doubt, not repeated, and the owner told: {sum(map(jobs.is_in_doubt, jobs.names()))}")
    print(f"lost: {lost}\nrepeated: {repeated}\nslowest recovery: {slowest:.1f} s (at most {target:g})")
    return not lost and not repeated and slowest <= target


def _succeeds(*command):
    return subprocess.run(["env", *command], capture_output=True).returncode == 0


def main():
    parser = argparse.ArgumentParser(description="Kill, freeze and starve a real Morrow, and count the damage.")
    parser.add_argument("--faults", type=int, default=208, help="how many strike; 208 by default")
    parser.add_argument("--seed", type=int, default=1, help="chooses their order and their steps; 1 by default")
    parser.add_argument("--only", default="", help="only the faults whose name holds this")
    parser.add_argument("--servers", choices=SERVERS, default="google", help="open: Radicale, Dovecot and SMTP")
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    isolate()
    # Dovecot changes user, which a namespace that maps only root would refuse.
    namespace = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    can_mount = options.servers == "google" or os.geteuid() == 0
    if can_mount and not options.in_namespace and _succeeds(*namespace, "true"):
        os.execvp("unshare", [*namespace, sys.executable, "-m", "benchmarks.chaos", "--in-namespace", *sys.argv[1:]])
    with ExitStack() as running:
        folder, elsewhere = (Path(running.enter_context(tempfile.TemporaryDirectory())) for _ in range(2))
        servers = running.enter_context(SERVERS[options.servers](elsewhere))
        faults = {name: fault for name, fault in (FAULTS | servers.outages).items() if options.only in name}
        if options.in_namespace:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "none", folder], check=True)
            running.callback(subprocess.run, ["umount", "--lazy", folder])
        elif faults.pop(FULL_DISK, None):
            print("No mount namespace can be made here, so a full disk is NOT tried.")
        if not faults:
            parser.error(f"no fault that can be tried has {options.only!r} in its name")
        passed = campaign(folder, elsewhere, servers, faults, options.faults, options.seed)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
