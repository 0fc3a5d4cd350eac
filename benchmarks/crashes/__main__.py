import argparse
import os
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial

from benchmarks import table
from benchmarks.crashes.inbox_stories import INBOX_STORIES
from benchmarks.crashes.servers import BUILT_IN, start_matrix, start_open_servers
from benchmarks.crashes.stories import STORIES
from benchmarks.crashes.trial import record, strike
from benchmarks.crashes.tripwire import FAULTS, Tripwire
from benchmarks.rig import isolate, own_redis

SERVERS = {
    "google": nullcontext,
    "open": start_open_servers,
    "builtin": partial(nullcontext, BUILT_IN),
    "matrix": start_matrix,
}


def run_share(options, steps, cases):
    """A failure is printed at once, since a full run is long."""
    isolate()
    tally = Counter()
    with own_redis() as redis_server, SERVERS[options.servers]() as servers:
        for story, index, fault in cases:
            wire = Tripwire(index, fault)
            try:
                faults = strike(redis_server, story, wire, servers, options.provider)
            except AssertionError as error:
                faults = {str(error): (0, 1)}
            if faults:
                print(f"{story} {index}, {fault} {steps[story][index].what}: (expected, seen) {faults}", flush=True)
            tally.update(trials=1, failed=bool(faults), in_doubt=wire.left_a_doubt)
    return tally


def choose_cases(steps, options):
    cases = [
        (story, index, fault)
        for story, recorded in steps.items()
        for index, step in enumerate(recorded)
        for fault in FAULTS
        if (step.writes or not options.quick)
        and any(text in f"{step.service} {step.what}" for text in options.only or [""])
    ]
    return random.Random(1).sample(cases, min(options.sample, len(cases))) if options.sample else cases


def main():
    parser = argparse.ArgumentParser(description="Crash before and after every call, and lose every answer.")
    parser.add_argument("--quick", action="store_true", help="only the calls that change something")
    parser.add_argument("--story", choices=STORIES | INBOX_STORIES, action="append")
    parser.add_argument(
        "--servers",
        choices=SERVERS,
        default="google",
        help="open: Radicale, Dovecot and SMTP; builtin: that calendar; matrix: Synapse for Telegram",
    )
    parser.add_argument("--provider", choices=("anthropic", "openai"), default="anthropic", help="the model's API")
    parser.add_argument("--only", metavar="TEXT", action="append", help="only the calls with this in their name")
    parser.add_argument("--sample", type=int, metavar="N", help="only N trials, chosen with a fixed seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    stories = STORIES | INBOX_STORIES if options.servers == "open" else STORIES
    if not stories.keys() >= set(options.story or ()):
        parser.error("a story in the owner's inbox needs --servers open")
    isolate()
    with own_redis() as redis_server, SERVERS[options.servers]() as servers:
        steps = {story: record(redis_server, story, servers, options.provider) for story in options.story or stories}
    for story, recorded in steps.items():
        print(f"{story}: {dict(Counter(step.service for step in recorded))}", flush=True)
    cases = choose_cases(steps, options)
    print(f"Running {len(cases)} trials...", flush=True)
    with ProcessPoolExecutor(options.jobs) as pool:
        shares = [cases[job :: options.jobs] for job in range(options.jobs)]
        tally = sum(pool.map(partial(run_share, options, steps), shares), Counter())
    rows = [
        ("Trials", tally["trials"], None),
        ("With something lost or repeated", tally["failed"], not tally["failed"]),
        ("With a send or a call in doubt, not repeated, and the owner told", tally["in_doubt"], None),
    ]
    sys.exit(table.report((f"On {options.servers} and {options.provider}", "Count"), rows))


if __name__ == "__main__":
    main()
