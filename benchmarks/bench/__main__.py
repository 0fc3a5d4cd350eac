import argparse
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks import scale, table
from benchmarks.bench import footprint, latency, loopback
from benchmarks.bench.morrow import Morrow
from benchmarks.bench.peers import PEERS
from benchmarks.bench.report import hardware, report
from benchmarks.bench.trials import TRIALS, Figures, Timetable, abandoned, after_work, attempt, wait_until
from benchmarks.rig import isolate


def other_pythons():
    """They may map the same files, and so take a share of the memory that is measured."""
    running = (each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"])
    pythons = {each for each in running if Path(each.info["cmdline"][0]).name.startswith("python")}
    me = psutil.Process()  # ours are listed second, or one that had just started would pass for a stranger
    return sum(each.is_running() for each in pythons - {me, *me.children(recursive=True)})


def backlog(options):
    ((_, _, _, times, _, met),) = scale.compare("mails")
    return [("CPU and Redis bytes for ten times the mail backlog", f"{times} times", "11 times", met)]


ROWS = {**footprint.ROWS, **latency.ROWS, "backlog": backlog}


def measure_alone(names, options):
    """One at a time, so that none takes memory or processor time from another. True if every target is met."""
    rows = []
    for name in names:
        print(f"Measuring {name}...", file=sys.stderr)
        try:
            rows += ROWS[name](options)
        except Exception as error:
            rows.append((name, f"not measured: {error!r}", "", False))
    missed = table.report(("Measure", "Figure", "Target"), rows)
    print(f"\n{hardware()}")
    if any(name in footprint.ROWS for name in names):
        print(
            "Memory is the PSS of `morrow up`, its children and Redis. PSS shares a library's pages out among all "
            f"that map it: this benchmark, and {other_pythons()} other Python processes."
        )
    return not missed


def measure(kinds, options):
    results = {kind.name: Figures() for kind in kinds}
    with tempfile.TemporaryDirectory(prefix="bench-") as folder, ExitStack() as running:
        instances = []
        for trial in options.only:
            for kind in kinds:
                contender = kind(Path(tempfile.mkdtemp(dir=folder)), options.tick)
                running.callback(contender.close)
                instances.append((trial, contender))
        timetable = Timetable(options.tick, options.samples, options.start_seconds)
        print(f"The first job is due in {timetable.dues[0] - time.time():.0f} seconds.", file=sys.stderr)
        threads = running.enter_context(ThreadPoolExecutor(len(instances)))
        running.callback(abandoned.set)
        trials = [
            threads.submit(attempt, TRIALS[trial], contender, timetable, results[contender.name])
            for trial, contender in instances
        ]
        wait_until(timetable.others_start)
        strangers = other_pythons()
        for each in trials:
            each.result()
        for trial, contender in instances:
            if trial == "on-time":
                attempt(after_work, contender, timetable, results[contender.name])
        return results, max(strangers, other_pythons())


def main():
    parser = argparse.ArgumentParser(description="Measure a real Morrow's speed and cost. All of it takes 45 minutes.")
    parser.add_argument(
        "--peers", action="store_true", help=f"only {', '.join(TRIALS)}, beside two peers that it installs"
    )
    parser.add_argument("--tick", type=int, default=60, help="seconds, in those three; fewer give a short form")
    parser.add_argument("--samples", type=int, default=20, help="how many jobs or messages are timed")
    parser.add_argument("--bursts", type=int, default=10, help="of five runs each, before memory is measured")
    parser.add_argument("--only", nargs="+", choices=[*ROWS, *TRIALS], help="measure only these")
    parser.add_argument("--start-seconds", type=int, default=30, help="how long the contenders may take to start")
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.tick < 2 or options.samples < 1:
        parser.error("--tick is at least 2 and --samples at least 1")
    names = options.only or [*([] if options.peers else ROWS), *TRIALS]
    alone, options.only = [name for name in names if name in ROWS], [name for name in names if name in TRIALS]
    if options.peers and alone:
        parser.error(f"the peers take no part in {alone[0]}")
    if options.in_namespace:
        loopback.bring_up()
    elif options.peers:
        for peer in PEERS:
            peer.install()
        loopback.enter("-m", "benchmarks.bench", "--in-namespace", *sys.argv[1:])
    isolate()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.setswitchinterval(0.0005)  # every contender's services are threads here, and none should wait on another's
    passed = not alone or measure_alone(alone, options)
    if options.only:
        results, strangers = measure([Morrow, *PEERS] if options.peers else [Morrow], options)
        passed &= report(results, options, strangers)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
